from html.parser import HTMLParser

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from homolog.engine import Landmarks, RegistrationSettings, Workers, analyse, load, run_batch, save
from homolog.engine.errors import InputError
from homolog.engine.formats import save_specimens, write_csv
from homolog.engine.populations.analysis.anova import procrustes_anova
from homolog.engine.populations.analysis.design import Formula
from homolog.engine.populations.analysis.procrustes import Sample, on_steady_parts, superimpose
from tests.engine.populations.family import rows_of
from tests.shapes import pebble

BASE = pebble(12).vertices


def landmark_study(folder, count=24):
    """The first landmark differs between the groups, and the second with size."""
    random = np.random.default_rng(1)
    groups, sizes = np.array([*"ab"] * (count // 2)), random.lognormal(0, 0.3, count)
    shapes = BASE + random.normal(0, 0.02, (count, 12, 3))
    shapes[:, 0, 0] += 0.15 * (groups == "b")
    shapes[:, 1, 1] += 0.3 * np.log(sizes)
    shapes = [
        size * Rotation.random(rng=k).apply(shape) + k
        for k, (size, shape) in enumerate(zip(sizes, shapes, strict=True))
    ]
    write_csv(folder / "traits.csv", ["name", "group"], [[f"n{k}", group] for k, group in enumerate(groups)])
    return groups, np.array(shapes)


def write_sets(path, shapes):
    save_specimens([Landmarks.from_rows(None, shape, name=f"n{k}") for k, shape in enumerate(shapes)], path)


def test_sums_of_squares_equal_those_of_plain_procrustes_and_least_squares(tmp_path):
    groups, shapes = landmark_study(tmp_path)
    write_sets(tmp_path / "all.tps", shapes)
    found = analyse(tmp_path / "all.tps", tmp_path / "traits.csv", "log(size) * group", permutations=199)
    shapes -= shapes.mean(axis=1, keepdims=True)
    sizes = np.linalg.norm(shapes, axis=(1, 2))
    shapes, mean = shapes / sizes[:, None, None], shapes[0]
    for _ in range(20):
        shapes = np.array([Rotation.align_vectors(mean, shape)[0].apply(shape) for shape in shapes])
        mean = shapes.mean(axis=0)
    rows, design = (
        shapes.reshape(24, -1),
        np.column_stack([np.ones(24), np.log(sizes), groups == "b", np.log(sizes) * (groups == "b")]),
    )
    left = [np.linalg.lstsq(design[:, :count], rows)[1].sum() for count in range(1, 5)]
    assert [row.ss for row in found.table] == pytest.approx([*-np.diff(left), left[-1], left[0]], rel=1e-3)
    assert found.table[1].f == pytest.approx((left[1] - left[2]) / left[3] * 20, rel=1e-3)
    assert [term.row.p < 0.05 for term in found.terms] == [True, True, False]
    assert [term.f.argmax() for term in found.terms[:2]] == [1, 0]
    assert found.terms[1].difference[0] == pytest.approx(0.15, rel=0.35)
    assert found.terms[1].classification.accuracy > 0.9


def test_mirrored_incomplete_and_unlisted_specimens_are_handled_and_named(tmp_path):
    shapes = landmark_study(tmp_path)[1]
    write_sets(tmp_path / "plain.csv", shapes)
    shapes[3, :, 2] *= -1
    shapes[5, 7] = np.nan
    write_sets(tmp_path / "odd.csv", [*shapes, shapes[0]])
    plain, odd = (
        analyse(tmp_path / f"{n}.csv", tmp_path / "traits.csv", "size + group", permutations=9)
        for n in ("plain", "odd")
    )
    assert [row.r2 for row in odd.table] == pytest.approx([row.r2 for row in plain.table], abs=0.01)
    assert odd.sizes == pytest.approx(plain.sizes, rel=0.01)
    assert [note.rpartition(" ")[2] for note in odd.notes] == ["n3.", "n5.", "n24.", "n24."]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("sex", "no column"),
        ("shape ~ group", "right-hand side"),
        ("group.upper()", "cannot be used"),
        ("log(group)", "text"),
    ],
)
def test_a_model_that_cannot_be_used_is_explained(tmp_path, model, cause):
    write_sets(tmp_path / "all.tps", landmark_study(tmp_path, 6)[1])
    with pytest.raises(InputError, match=cause):
        analyse(tmp_path / "all.tps", tmp_path / "traits.csv", model)


def test_a_word_among_measurements_is_refused(tmp_path):
    write_sets(tmp_path / "all.tps", landmark_study(tmp_path)[1])
    write_csv(tmp_path / "traits.csv", ["name", "age"], [[f"n{k}", 2 * k or "young"] for k in range(24)])
    with pytest.raises(InputError, match=r"'age'.*young"):
        analyse(tmp_path / "all.tps", tmp_path / "traits.csv", "age")


def test_the_scans_of_a_single_individual_are_tested_but_not_classified(tmp_path):
    groups, shapes = landmark_study(tmp_path)
    write_sets(tmp_path / "all.tps", shapes)
    write_csv(tmp_path / "traits.csv", ["name", "group", "who"], [[f"n{k}", g, "ann"] for k, g in enumerate(groups)])
    [term] = analyse(tmp_path / "all.tps", tmp_path / "traits.csv", "group", individual="who", permutations=99).terms
    assert (term.row.p < 0.05, term.classification) == (True, None)


@pytest.mark.parametrize("visits", [1, 3])
def test_false_positives_keep_to_five_percent_in_tables_and_maps(visits):
    """Size matters and goes with the group; people differ, and each changes at a rate of their own."""
    person, found = np.arange(16).repeat(visits), []
    group, time = person % 2, np.tile(np.arange(visits, dtype=float), 16)
    formula = Formula("size + group" if visits == 1 else "time * group", ["size", "group", "time"])
    for seed in range(500):
        random = np.random.default_rng(seed)
        size = (group + random.normal(size=16)[person])[:, None, None]
        own, rates = random.normal(0, 0.02, (2, 16, 12, 3))[:, person]
        shapes = BASE + own + 0.3 * rates * time[:, None, None] + random.normal(0, 0.01, own.shape)
        shapes += 0.05 * size * BASE[::-1] * (visits == 1)
        terms = formula.terms({"size": size.ravel(), "group": group.astype(str), "time": time})
        effects = procrustes_anova(shapes, terms, person.astype(str).tolist(), 99, seed)[1]
        found.append(
            [[each.row.p <= 0.05, each.point_p.min() <= 0.05] for each in effects if "group" in each.term.name]
        )
    rates = np.mean(found, axis=0)
    assert ((rates >= 0.03) & (rates <= 0.07)).all(), rates


def test_a_partial_specimen_is_placed_by_what_it_has_and_completed():
    bends = np.linspace(-0.1, 0.1, 9)
    truth, present = np.array([pebble(200, bend).vertices for bend in bends]), np.ones((9, 200), bool)
    present[0] = truth[0, :, 0] < 0.3
    whole = Sample(truth, np.ones(200), np.ones((9, 200), bool), np.ones(9, bool))
    broken = Sample(np.where(present[..., None], truth, 9.0), whole.weights, present, whole.counted)
    expected, found = superimpose(whole, truth[4]), superimpose(broken, truth[4])
    assert np.abs(found - expected).max() < 0.2 * np.abs(expected[0] - expected[4]).max()


def test_a_local_change_is_not_spread_over_the_whole():
    shapes = np.tile(pebble(200).vertices, (6, 1, 1)) + np.random.default_rng(0).normal(0, 0.002, (6, 200, 3))
    shapes[:3, :30, 2] += 0.3
    sample = Sample(shapes, np.ones(200), np.ones((6, 200), bool), np.ones(6, bool))
    plain = superimpose(sample, shapes[5])
    assert on_steady_parts(sample, plain)[:, 30:].std(axis=0).mean() < 0.2 * plain[:, 30:].std(axis=0).mean()


def test_a_planted_bump_is_found_in_its_place_and_names_stay_text(tmp_path, homolog):
    template, random, rows = pebble(200), np.random.default_rng(0), []
    bump = np.exp(-8 * ((template.vertices - template.vertices[0]) ** 2).sum(axis=1))
    for k in range(10):
        noise = 0.01 * np.sin(2 * template.vertices @ random.normal(size=(3, 3)))
        save(
            template.moved_to(template.vertices + noise + np.outer(bump, [0, 0, 0.15 * (k % 2)])),
            tmp_path / "in" / f"{k}&lt.ply",
        )
        rows.append([f"{k}&lt", ["../flat", "=<i>bump"][k % 2]])
    write_csv(tmp_path / "traits.csv", ["name", "<script>kind"], rows)
    settings = RegistrationSettings(preset="fast", align="none", widths=("8%",), sigma="6%", iterations=8, device="cpu")
    run_batch(template, tmp_path / "in", tmp_path / "out", settings, workers=Workers(count=1))
    line = (
        "stats",
        tmp_path / "out",
        "--traits",
        tmp_path / "traits.csv",
        "--model",
        "<script>kind",
        "-o",
        tmp_path / "stats",
    )
    [term] = homolog(*line, "--json").json["terms"]
    assert (term["term"], term["df"], term["p"] < 0.02, term["accuracy"]) == ("<script>kind", 1, True, 1)
    assert float(rows_of(tmp_path / "stats" / "anova.csv")[0]["f"]) == term["f"]
    arrays = load(tmp_path / "stats" / "maps" / "script_kind.ply").original.point_data
    assert bump[arrays["difference"].argmax()] > 0.7
    assert arrays["significant"][bump > 0.5].all()
    assert arrays["significant"][bump < 0.001].mean() < 0.1
    assert arrays["difference"][bump < 0.001].max() < 0.25 * arrays["difference"].max()
    flat, bumped = (load(tmp_path / "stats" / "shapes" / f"script_kind-{name}.ply") for name in ("flat", "i_bump"))
    assert (bumped.vertices - flat.vertices)[0, 2] == pytest.approx(0.15, rel=0.3)
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, links: tags.append((tag, dict(links))), texts.append
    parser.feed((tmp_path / "stats" / "report.html").read_text("utf-8"))
    assert not {"script", "i", "link"} & {tag for tag, _ in tags}
    assert [links["src"][:10] for tag, links in tags if tag == "img"] == ["data:image"] * 2
    assert {"<script>kind", "0&lt"} <= {*texts}
    assert not [text for text in texts if "generalised Procrustes" in text or "superimposed mainly" in text]
    assert "--force" in homolog(*line).err
