import gzip
import pickle
import tracemalloc
import zlib

import nibabel
import nrrd
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from homolog.engine.errors import InputError
from homolog.engine.formats import (
    ChoiceNeeded,
    SegmentChoice,
    ThresholdNeeded,
    list_segments,
    load,
    load_subject,
    segmentations,
    volume,
)
from homolog.engine.shapes.axes import principal_axes
from tests.shapes import enclosed

X, Y, Z = np.mgrid[:30, :24, :14]
LABELS = np.zeros(X.shape, np.uint8)
LABELS[(X - 8) ** 2 + (Y - 10) ** 2 + (Z - 6) ** 2 < 30] = 1
LABELS[18:27, 4:20, 3:9] = 17
OBLIQUE = np.eye(4)
OBLIQUE[:3] = np.column_stack([Rotation.from_rotvec([0.3, -0.5, 0.9]).as_matrix() * [0.5, 0.7, 2], [40, -90, 12]])
LEFT_HANDED = OBLIQUE @ np.diag([1, -1, 1, 1])
TO_RAS = np.diag([-1.0, -1, 1, 1])


def write_volume(path, voxels, to_lps=OBLIQUE, **header):
    if "nrrd" in path.name or path.suffix == ".nhdr":
        world = TO_RAS @ to_lps if header.setdefault("space", "left-posterior-superior")[0] in "rR" else to_lps
        directions = np.vstack([np.full((voxels.ndim - 3, 3), np.nan), world[:3, :3].T])
        nrrd.write(str(path), voxels, header | {"space directions": directions, "space origin": world[:3, 3]})
    elif path.suffix in (".mha", ".mhd"):
        spacing, local = np.linalg.norm(to_lps[:3, :3], axis=0), path.suffix == ".mha"
        fields = {"DimSize": voxels.shape, "ElementSpacing": spacing, "Offset": to_lps[:3, 3]}
        fields |= {"TransformMatrix": (to_lps[:3, :3] / spacing).T.ravel(), "CompressedData": [local]}
        fields |= {"ElementByteOrderMSB": [True], "ElementType": ["MET_SHORT"]}
        fields |= {"ElementDataFile": ["LOCAL" if local else "voxels.raw"]}
        data = voxels.astype(">i2").tobytes("F")
        text = "".join(f"{key} = {' '.join(map(str, values))}\n" for key, values in fields.items())
        path.write_bytes(text.encode() + zlib.compress(data) * local)
        path.with_name("voxels.raw").write_bytes(data)
    else:
        (nibabel.MGHImage if path.suffix == ".mgz" else nibabel.Nifti1Image)(voxels, TO_RAS @ to_lps).to_filename(path)
    return path


@pytest.mark.parametrize("to_lps", [OBLIQUE, LEFT_HANDED], ids=["oblique", "left-handed"])
@pytest.mark.parametrize(
    ("name", "header"),
    [
        *((name, {}) for name in ("a.nii", "a.nii.gz", "a.mgz", "a.mha", "a.mhd", "a.nrrd", "a.nhdr")),
        ("a.nrrd", {"space": "right-anterior-superior", "encoding": "raw"}),
        ("a.nrrd", {"encoding": "bzip2"}),
    ],
)
def test_a_segment_lies_where_its_voxels_do_and_faces_outwards(name, header, to_lps, tmp_path, monkeypatch):
    monkeypatch.setattr(volume, "SLAB_VOXELS", 3 * 30 * 24)
    shape = load(write_volume(tmp_path / name, LABELS, to_lps, **header), SegmentChoice.of(17))
    assert (shape.name, shape.original.convention, shape.boundary_edges, shape.repairs) == ("a", "LPS", 0, ())
    assert enclosed(shape) == pytest.approx((LABELS == 17).sum() * 0.7, rel=0.002)
    assert principal_axes(shape).centroid == pytest.approx((to_lps @ [22, 11.5, 5.5, 1])[:3], abs=0.05)


def test_a_nifti_in_microns_is_in_millimetres_like_slicers_landmarks(tmp_path):
    image = nibabel.Nifti1Image((LABELS == 17)[..., None].astype(np.float32), np.diag([20.0, 20, 20, 1]))
    image.header.set_xyzt_units("micron")
    image.to_filename(tmp_path / "a.nii")
    shape = load(tmp_path / "a.nii")
    assert (shape.original.unit, enclosed(shape)) == ("mm", pytest.approx((LABELS == 17).sum() * 0.02**3, rel=0.002))


def test_several_segments_need_a_choice_and_make_a_union(tmp_path):
    path = write_volume(tmp_path / "a.nii.gz", LABELS)
    with pytest.raises(ChoiceNeeded, match=r"a\.nii\.gz: holds 2 segments: 1, 17; choose with --label") as refusal:
        load(path)
    assert [segment.voxels for segment in refusal.value.segments] == [(k == LABELS).sum() for k in (1, 17)]
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)
    for labels in ([1, 17], "all"):
        assert enclosed(load(path, SegmentChoice.of(labels))) == pytest.approx((LABELS > 0).sum() * 0.7, rel=0.002)
    with pytest.raises(InputError, match="no voxel of a segment '2'; its segments are 1, 17"):
        load(path, SegmentChoice.of([1, 2]))


def test_slicers_segments_keep_their_names_and_colours_in_overlapping_layers(tmp_path):
    overlap = (X > 5) & (X < 20) & (abs(Y - 10) < 3) & (abs(Z - 6) < 3)
    header = {}
    for k, (name, value, layer) in enumerate([("Left eye", 1, 0), ("empty", 2, 0), ("jaw", 17, 0), ("CRANE", 1, 1)]):
        fields = {"ID": k, "Name": name, "LabelValue": value, "Layer": layer, "Color": "1 0.5 0"}
        header |= {f"Segment{k}_{key}": value for key, value in fields.items()}
    path = write_volume(tmp_path / "a.seg.nrrd", np.stack([LABELS, overlap.astype(np.uint8)]), **header)
    path.write_bytes(path.read_bytes().replace(b"CRANE", "crâne".encode()))
    assert [segment[:2] for segment in list_segments(path)] == [(1, "Left eye"), (17, "jaw"), (18, "crâne")]
    assert load(path, SegmentChoice.of("left_eye")).original.point_data["RGB"][0].tolist() == [255, 128, 0]
    union = load(path, SegmentChoice.of(["Crâne", 1]))
    assert enclosed(union) == pytest.approx((overlap | (LABELS == 1)).sum() * 0.7, rel=0.002)
    subject = load_subject(path, SegmentChoice.of(["jaw", "empty", "crâne"]))
    assert (subject.name, [part.name for part in subject.parts]) == ("a", ["jaw", "crâne"])


def test_a_nifti_names_its_segments_in_its_label_table(tmp_path):
    image = nibabel.Nifti1Image(LABELS, np.eye(4))
    table = b'<LabelTable><Label Key="17" Red="0.0" Green="1.0" Blue="0"><![CDATA[liver]]></Label></LabelTable>'
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension(0, table))
    image.to_filename(tmp_path / "a.nii")
    assert {each[:3] for each in list_segments(tmp_path / "a.nii")} == {(17, "liver", (0, 255, 0)), (1, "1", None)}


@pytest.mark.parametrize("early", [False, True])
@pytest.mark.parametrize("kind", [np.uint8, np.int16, np.float32])
def test_a_grey_level_scan_needs_a_threshold(kind, early, tmp_path, monkeypatch):
    if early:
        monkeypatch.setattr(segmentations, "RUNS_BETWEEN_CHECKS", 100)
    scan = (40 + 160 * (LABELS == 17) + np.random.default_rng(0).normal(0, 5, LABELS.shape)).astype(kind)
    path = write_volume(tmp_path / "a.nrrd", scan)
    for choice in (SegmentChoice(), SegmentChoice.of(40)):
        with pytest.raises(ThresholdNeeded, match=r"grey-level scan.*--threshold 1[12]\d") as refusal:
            load(path, choice)
    shape = load(path, SegmentChoice(threshold=refusal.value.suggested))
    assert enclosed(shape) == pytest.approx((LABELS == 17).sum() * 0.7, rel=0.002)
    with pytest.raises(InputError, match="every voxel is darker than the threshold 250"):
        load(path, SegmentChoice(threshold=250))


def test_many_compact_segments_are_no_scan_and_air_is_a_background(tmp_path):
    assert len(list_segments(write_volume(tmp_path / "a.nrrd", (X // 3 + 10 * (Y // 3)).astype(np.int16)))) == 79
    mask = np.where(LABELS == 17, 3000, -1024).astype(np.int16)
    assert [segment.label for segment in list_segments(write_volume(tmp_path / "b.nrrd", mask))] == [3000]


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.mgz", "a.nrrd", "a.mha"])
def test_a_truncated_volume_is_refused(name, tmp_path):
    path = write_volume(tmp_path / name, LABELS)
    path.write_bytes(path.read_bytes()[:-120])
    with pytest.raises(InputError, match=f"{name}: is (truncated|damaged)"):
        load(path, SegmentChoice.of(1))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.nrrd", "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 9000 9000 9000\nencoding: raw\n\n", "above the limit"),
        ("a.mha", "DimSize = 9000 9000 9000\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n", "above the limit"),
        ("a.nrrd", "NRRD0004\ntype: uchar\ndimension: 2\nsizes: 1 1\nencoding: raw\n\n1", "not a 3D volume"),
        ("a.nrrd", "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 1 1 1\nencoding: raw\n\n\0", "every voxel is backg"),
        ("a.mhd", "DimSize = 9 9 9\nElementType = MET_UCHAR\nElementDataFile = gone.raw\n", r"No such.*gone\.raw"),
        ("a.nii", "NRRD0004\n", "rename it to end in .nrrd"),
    ],
)
def test_a_volume_that_gives_no_shape_is_refused_with_the_cause(name, content, cause, write):
    with pytest.raises(InputError, match=cause):
        load(write(name, content))


def test_a_large_volume_is_never_held_whole(write):
    voxels = np.zeros((200, 400, 400), np.uint8)
    voxels[190:, 390:, 390:] = 1
    header = b"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 400 400 200\nencoding: gzip\n\n"
    path = write("a.nrrd", header + gzip.compress(voxels.tobytes(), 1))
    load(path)
    tracemalloc.start()
    shape = load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < voxels.nbytes / 2
    assert enclosed(shape) == pytest.approx(1000, rel=0.002)


def test_extract_writes_each_segment_and_info_lists_them(homolog, tmp_path):
    header = {"Segment0_ID": "a", "Segment0_Name": "../eye/left", "Segment0_LabelValue": 1, "Segment0_Layer": 0}
    path = write_volume(tmp_path / "a.seg.nrrd", LABELS, **header)
    parts = homolog("info", path, "--json").json["parts"]
    assert [(part["label"], part["name"]) for part in parts] == [(1, "../eye/left"), (17, "17")]
    assert homolog("extract", path, "-o", tmp_path / "all").code == 0
    assert sorted(file.name for file in (tmp_path / "all").iterdir()) == ["17.ply", "_._eye_left.ply"]
    [part] = homolog("extract", path, "-o", tmp_path / "one", "--label", "17", "--json").json["parts"]
    assert enclosed(load(part["file"])) == pytest.approx(part["volume"], rel=0.002)
    assert "--force" in homolog("extract", path, "-o", tmp_path / "one").err
    assert homolog("extract", path, "-o", tmp_path / "none", "--label", "nose").code == 2
    assert not (tmp_path / "none").exists()


def test_a_label_may_be_one_of_numpys_integers():
    assert SegmentChoice.of(np.uint8(3)) == SegmentChoice.of(3)
