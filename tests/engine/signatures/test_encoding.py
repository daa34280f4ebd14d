import io
import subprocess
import sys

import numpy as np
import pytest
import pyvista
from PIL import Image

from homolog.engine.descriptors.surfels import Resampler
from homolog.engine.errors import InputError
from homolog.engine.formats import load
from homolog.engine.shapes.decimation import decimate
from homolog.engine.shapes.shape import Shape
from homolog.engine.signatures.encoders.models import open_model
from homolog.engine.signatures.encoding import encode, signature
from homolog.engine.signatures.library.samples import sample_index, sample_signatures
from homolog.engine.signatures.library.thumbnails import thumbnail
from homolog.engine.signatures.settings import MODELS
from homolog.engine.signatures.training.augmentation import as_cloud, cropped, noisy, turned
from homolog.engine.signatures.training.scores import retrieval
from homolog.resources import demo_paths, sample_paths

ALTERATIONS = {
    "turned and scaled": lambda shape, random: turned(shape, random, 1e3),
    "far from the origin": lambda shape, random: Shape.from_arrays(shape.vertices + 5.6e6, shape.triangles),
    "shuffled": lambda shape, random: Shape.from_arrays(shape.vertices, random.permuted(shape.triangles[::-1], axis=1)),
    "decimated": lambda shape, random: decimate(shape, len(shape.triangles) // 2),
    "noisy": lambda shape, random: noisy(shape, 0.002, random),
    "cropped": lambda shape, random: cropped(shape, 0.05, random),
    "a uniform cloud": lambda shape, random: as_cloud(shape, 5_000, random),
    "bare vertices": lambda shape, random: shape.vertices,
}


@pytest.fixture(scope="module")
def model():
    return open_model("local", "cpu")


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_an_altered_body_finds_its_own_identity(sample, model, alteration):
    altered = ALTERATIONS[alteration](sample("body-03-running"), np.random.default_rng(0))
    best = np.argsort(-sample_signatures(model) @ signature(altered))[:4]
    assert {sample_index().paths[row].name[:7] for row in best} == {"body-03"}


def test_every_posed_sample_finds_its_own_identity(model):
    names = [path.stem for path in sample_index().paths]
    labels = [name[:7] if name.startswith("body") else name.partition("-")[0] for name in names]
    posed = [label.startswith(("body", "cat", "dog", "horse", "lizard", "theropod")) for label in labels]
    labels = [label if jointed else name for name, label, jointed in zip(names, labels, posed, strict=True)]
    assert retrieval(sample_signatures(model), labels).top1 == 1


def test_only_rigid_shapes_get_the_detail(sample, model):
    body, whelk = (
        signature(sample(name))[-model.network.architecture.detail :] for name in ("body-01-seated", "shell-whelk")
    )
    assert not body.any()
    assert whelk @ whelk == pytest.approx(0.8)


def test_animals_never_trained_on_find_themselves(shared_data, model):
    paths = sorted((shared_data / "poses").glob("*/*.ply"))[::2]
    animals = np.array([signature(turned(load(path), np.random.default_rng(k))) for k, path in enumerate(paths)])
    labels = [path.parent.name for path in paths] + ["sample"] * len(sample_paths())
    assert retrieval(np.vstack([animals, sample_signatures(model)]), labels, animals).top1 == 1


@pytest.mark.parametrize("name", MODELS)
def test_the_shipped_index_matches_the_shipped_files_and_weights(name):
    model, index = open_model(name, "cpu"), sample_index()
    assert index.paths == sample_paths()
    assert len(index.paths) >= 40
    assert set(demo_paths()) <= set(index.paths)
    assert model.threshold is not None
    assert index.signatures[model.fingerprint][-1] @ signature(index.paths[-1], model=name) > 0.98


@pytest.mark.parametrize("name", MODELS)
def test_one_shape_always_gives_one_unit_signature(sample, name):
    first, second = (signature(sample("skull-wolf"), model=name) for _ in range(2))
    assert np.array_equal(first, second)
    assert np.linalg.norm(first) == pytest.approx(1, abs=1e-5)


def test_pointnet_ignores_rotation(sample):
    skull, random = sample("skull-wolf"), np.random.default_rng(0)
    upright = signature(skull, model="pointnet")
    assert min(signature(turned(skull, random, 9), model="pointnet") @ upright for _ in range(4)) > 0.95


def test_size_follows_the_units_and_ignores_roughness_and_faces():
    ball = pyvista.Icosphere(nsub=5)
    pebble, random = Shape.from_arrays(ball.points * [1, 2, 3], ball.regular_faces), np.random.default_rng(0)
    rough = noisy(pebble, 0.004, random)
    assert rough.area > 1.15 * pebble.area
    sizes = [Resampler(each, random).size for each in (pebble, rough, Shape.from_arrays(pebble.vertices))]
    assert sizes == pytest.approx([pebble.area**0.5] * 3, rel=0.03)
    assert Resampler(turned(pebble, random, 1e-6), random).size == pytest.approx(sizes[0] * 1e-6, rel=0.01)


@pytest.mark.parametrize("apex", [[0, 1, 0], [0.5, 1e-7, 0]])
def test_a_single_triangle_has_a_signature(model, apex):
    encoded = encode(([[0, 0, 0], [1, 0, 0], apex], [[0, 1, 2]]), model, 0)
    assert np.linalg.norm(encoded.signature) == pytest.approx(1, abs=1e-5)


def test_curves_and_landmarks_are_refused_by_name():
    turns = np.linspace(0, 12, 400)
    helix = np.column_stack([np.cos(turns), np.sin(turns), turns / 5])
    with pytest.raises(InputError, match="wire: a curve has no signature"):
        signature(Shape.from_arrays(helix, segments=[[k, k + 1] for k in range(399)], name="wire"))
    with pytest.raises(InputError, match="lie along a curve"):
        signature(helix)
    with pytest.raises(InputError, match="51 points are too few"):
        signature(np.random.default_rng(0).random((51, 3)))


def test_a_thumbnail_is_shaded_upright_and_transparent_around_the_shape(egg):
    wedge = Shape.from_arrays([[-1, 0, 0], [1, 0, 0], [0, 3, 0], [0, 0, 0.5]], [[0, 2, 3], [1, 2, 3]])
    pixels = np.array(Image.open(io.BytesIO(thumbnail(wedge, 64))))
    solid = pixels[..., 3] == 255
    assert pixels.shape == (64, 64, 4)
    assert not pixels[0, :, 3].any()
    assert solid[32:].sum() > 2 * solid[:32].sum() > 0
    ball = np.array(Image.open(io.BytesIO(thumbnail(egg(1)))))
    assert np.ptp(ball[ball[..., 3] == 255][:, 0]) > 80
    assert ((pixels[..., 3] > 0) & ~solid).any()


@pytest.mark.parametrize(("points", "segments"), [(np.eye(3), [[0, 1]]), (np.eye(3), []), (np.ones((1, 3)), [])])
def test_curves_and_clouds_have_thumbnails(points, segments):
    picture = Image.open(io.BytesIO(thumbnail(Shape.from_arrays(points, segments=segments))))
    assert np.array(picture)[..., 3].max() > 200


def test_what_the_window_imports_at_start_leaves_out_torch():
    modules = ", ".join(f"homolog.engine.signatures.{name}" for name in ("settings", "neighbours", "library"))
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
