"""The figures of docs/model-card.md.

python tests/benchmarks/signatures.py retrieval RIGS DATA    RIGS comes from `python -m recipes.export`
python tests/benchmarks/signatures.py public SETS          SETS holds the remeshed `faust` and `tosca`
python tests/benchmarks/signatures.py speed DATA
"""

import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from string import digits

import numpy as np
import pyvista
import typer

from homolog.engine.formats import as_shape, load
from homolog.engine.signatures.encoders.models import open_model
from homolog.engine.signatures.encoding import encode
from homolog.engine.signatures.library import Library
from homolog.engine.signatures.library.thumbnails import thumbnail
from homolog.engine.signatures.settings import SearchSettings
from homolog.engine.signatures.training.augmentation import as_cloud, cropped, noisy, turned
from homolog.engine.signatures.training.datasets import Item, open_dataset
from homolog.engine.signatures.training.evaluation import evaluate
from homolog.engine.signatures.training.scores import folds_by, head_accuracy, retrieval
from homolog.resources import sample_paths
from recipes.bodies import HELD_OUT_CLIPS, IDENTITIES, Bodies

app = typer.Typer()
BODIES, POSES, NOISE, COPIES = 30, 10, 0.002, 20


def quarter(shape):
    """By quadric decimation, which training never used."""
    return as_shape(pyvista.PolyData.from_regular_faces(shape.vertices, shape.triangles).decimate(0.75))


def body_sets(rigs, identities, random, altered=True):
    """Yield (name of the set, shape), each body in ten poses in turn."""
    bodies = Bodies(rigs)
    frames = np.vstack([bodies.clips[name] for name in HELD_OUT_CLIPS])
    for identity in identities:
        for pose, frame in zip(bodies.held_out_poses, frames[20 :: len(frames) // POSES], strict=True):
            body = bodies.posed(identity, pose)
            yield "bodies", body
            if altered:
                yield "motion capture", bodies.rig(identity).posed(frame)
                yield "decimated to a quarter", quarter(body)
                yield "noise", noisy(body, NOISE, random)
                yield "uniform cloud of 5,000", as_cloud(body, 5_000, random)
                yield "raw vertices", as_shape(body.vertices)


def real_sets(data, random):
    for path in [*sorted((data / "poses").glob("*/*.ply")), *sample_paths()]:
        yield "animals", load(path)
    for kind, pattern in (("teeth", "*.off"), ("skulls", "*.ply")):
        for path in sorted((data / kind).glob(pattern)):
            yield kind, (original := load(path))
            coarse = quarter(original)
            for _ in range(COPIES):
                yield f"{kind} copies", noisy(cropped(coarse, 0.1, random), NOISE, random)


def report_bodies(sets, threshold):
    clean, number = sets["bodies"], np.arange(len(sets["bodies"]))
    identities, poses = np.divmod(number, POSES)
    for start in range(0, len(clean), BODIES * POSES):
        part = slice(start, start + BODIES * POSES)
        print(f"30 bodies from number {start // POSES}:", scores(retrieval(clean[part], identities[part])))
    if len(clean) > BODIES * POSES:
        print(f"all {len(clean) // POSES} bodies:", scores(retrieval(clean, identities)))
    first = slice(BODIES * POSES)
    print("motion capture:", scores(retrieval(sets["motion capture"], identities[first])))
    for name in ("decimated to a quarter", "noise", "uniform cloud of 5,000", "raw vertices"):
        print(f"{name}:", scores(retrieval(clean[first], identities[first], sets[name])))
    for part in {len(clean): slice(None), BODIES * POSES: first}.values():
        accuracy = head_accuracy(clean[part], poses[part], folds_by(identities[part]), layers=2)
        print(f"pose from the signature, among {len(clean[part]) // POSES} bodies: {accuracy:.1%}")
    cosines, same = (
        clean[first] @ clean[first].T - 2 * np.eye(BODIES * POSES),
        identities[first, None] == identities[first],
    )
    own, others = (np.where(mask, cosines, -1).max(axis=1) >= threshold for mask in (same, ~same))
    print(f"close to itself in another pose: {own.mean():.1%}; to one of 29 other bodies: {others.mean():.1%}")


def report_real(sets, threshold):
    animals, samples = sets["animals"][:20], sets["animals"][20:]
    labels = ["cat"] * 10 + ["lion"] * 10 + ["sample"] * len(samples)
    print("cat and lion among the samples:", scores(retrieval(sets["animals"], labels, animals)))
    print(f"  close to itself in another pose: {np.mean(np.sort(animals @ animals.T)[:, -2] >= threshold):.0%}")
    for kind in ("teeth", "skulls"):
        cosines = sets[f"{kind} copies"] @ np.vstack([sets[kind], sets["animals"]]).T
        originals = np.arange(len(cosines)) // COPIES
        close = cosines[np.arange(len(cosines)), originals] >= threshold
        print(f"{len(cosines)} damaged {kind}: {np.mean(cosines.argmax(axis=1) == originals):.1%} top-1,", end=" ")
        print(f"{close.mean():.0%} close to the original")
    strangers = np.vstack([sets["teeth"], sets["skulls"], animals])
    print(
        f"of {len(strangers)} strangers, close to a sample: {np.sum((strangers @ samples.T).max(axis=1) >= threshold)}"
    )


def scores(result):
    return f"{result.top1:.1%} / {result.mean_average_precision:.3f}"


def posed_at_random(shape, random):
    return turned(shape, random, np.exp(random.uniform(-3, 3)))


@app.command("retrieval")
def measure_retrieval(rigs: Path, data: Path, model: list[str] = ["local"]):  # noqa: B006
    random, models, test = np.random.default_rng(0), [open_model(name, "cpu") for name in model], IDENTITIES["test"]
    sources = (
        body_sets(rigs, test[:BODIES], random),
        body_sets(rigs, test[BODIES : 2 * BODIES], random, False),
        real_sets(data, random),
    )
    sets = {}
    for name, shape in (each for source in sources for each in source):
        moved = posed_at_random(shape, random)
        sets.setdefault(name, []).append([encode(moved, each, 0).signature for each in models])
    for number, each in enumerate(models):
        print(f"\n{model[number]}, threshold {each.threshold}")
        own = {name: np.array([row[number] for row in rows]) for name, rows in sets.items()}
        report_bodies(own, each.threshold)
        report_real(own, each.threshold)


@app.command("public")
def measure_public(sets: Path, model: list[str] = ["local", "pointnet"]):  # noqa: B006
    files = sorted((sets / "tosca").glob("*.off"))
    tosca = [Item(file.stem.rstrip(digits), file.stem, None, partial(load, file)) for file in files]
    for name in model:
        for title, items in (("FAUST", open_dataset(sets / "faust")), ("TOSCA", tosca)):
            print(name, title, evaluate(items, open_model(name, "cpu")), flush=True)


def median_seconds(work):
    work()
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


@app.command("speed")
def measure_speed(data: Path, entries: int = 100_000):
    model, igea = open_model("local", "cpu"), load(data / "large" / "igea.ply")
    print(
        f"signature of {igea}: {median_seconds(lambda: encode(igea.moved_to(igea.original.vertices), model, 0)):.3f} s"
    )
    print(f"thumbnail: {median_seconds(lambda: thumbnail(igea)):.3f} s")
    with tempfile.TemporaryDirectory() as folder:
        library, random = Library(Path(folder) / "library.sqlite"), np.random.default_rng(0)
        library.add(sample_paths()[:1])
        known = np.array([encode(path, model, 0).signature for path in sample_paths()])
        with closing(sqlite3.connect(library.path)) as database, database:
            for _ in range(entries):  # Crowds of relatives, each at a similarity of about 0.9 from its sample.
                content, vector = random.bytes(16).hex(), random.normal(random.choice(known), 0.02)
                vector = (vector / np.linalg.norm(vector)).astype("<f4").tobytes()
                database.execute(
                    "INSERT INTO files VALUES (?, '', ?)", (f"{folder}/{random.bytes(8).hex()}.ply", content)
                )
                database.execute("INSERT INTO shapes VALUES (?, ?, 1)", (content, content))
                database.execute("INSERT INTO signatures VALUES (?, ?, ?)", (model.fingerprint, content, vector))
        library.add(sample_paths()[:1])  # This packs them, as adding them one by one would have.
        for name, shape in (("a stranger", igea), ("a relative", sample_paths()[0])):
            search = partial(Library(library.path).nearest, encode(shape, model, 0), model, SearchSettings())
            print(f"search of {entries:,} for {name}: {median_seconds(search):.3f} s")


if __name__ == "__main__":
    app()
