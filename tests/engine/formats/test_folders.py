import gzip

import nibabel
import numpy as np
import pytest
from nibabel.freesurfer import write_geometry

from homolog.engine.errors import InputError
from homolog.engine.formats import (
    SegmentChoice,
    find_subjects,
    load_landmarks,
    load_subject,
    parts_warning,
    save,
    save_landmarks,
    survey,
)
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape
from homolog.resources import SAMPLES
from tests.shapes import helix, pebble, sphere

BALL, STONE = sphere(40), pebble(40)
ROD = Shape.from_arrays(BALL.vertices * [4, 1, 1], BALL.triangles)


def shifted(shape, shift):
    return shape.moved_to(shape.vertices + shift)


def lay_out(folder, shapes):
    for name, shape in shapes.items():
        save(shape, folder / name)
    return [folder / name for name in shapes]


def save_mask(path, value):
    path.parent.mkdir(exist_ok=True)
    nibabel.Nifti1Image(np.pad(np.full((3, 3, 3), value, np.uint8), 1), np.eye(4)).to_filename(path)


def test_landmark_tables_are_no_specimens_and_unread_shapes_are_named(write, tmp_path):
    shapes = lay_out(tmp_path, {"s1.ply": BALL, "s2.ply": STONE})
    shapes.append(write("s3.ply.gz", gzip.compress(shapes[0].read_bytes())))
    write("s1.txt", "1 2 3\n4 5 6\n7 8 9\n")
    write("all.txt", "[individuals]\n1\n[landmarks]\n1\n[dimensions]\n3\n[rawpoints]\n1 2 3\n")
    write("s4.fbx", "Kaydara FBX Binary")
    save_mask(tmp_path / "s2.nii.gz", 1)
    found = survey([tmp_path])
    assert (found.shapes, [file.name for file in found.landmark_files]) == (shapes, ["all.txt", "s1.txt"])
    assert found.notes[0].startswith("Not read: s2.nii.gz. It is a volume beside a mesh of the same name")
    assert found.notes[1].startswith("Not read: s4.fbx. It is an FBX scene, which Homolog does not read; open it in")


def test_a_folder_is_a_subject_of_surfaces_curves_and_masks(write, tmp_path):
    lay_out(tmp_path, {"p7/p7_bone.ply": BALL.moved_to(BALL.vertices + 5, "RAS"), "p7/p7_nerve.vtp": helix(20)})
    save_mask(tmp_path / "p7/p7_liver.nii.gz", 1)
    save_mask(tmp_path / "p7/p7_spleen.nii.gz", 0)
    write("p7/p7_landmarks.csv", "label,x,y,z\na,1,2,3\n")
    subject = load_subject(tmp_path / "p7")
    kinds = {part.name: part.shape.kind for part in subject.parts}
    assert (subject.name, kinds) == ("p7", {"bone": "surface", "liver": "surface", "nerve": "curve"})
    assert subject.parts[0].shape.vertices.mean(axis=0) == pytest.approx([-5, -5, 5], abs=0.05)
    assert [part.name for part in load_subject(tmp_path / "p7", SegmentChoice.of(["Liver", "lung"])).parts] == ["liver"]
    with pytest.raises(InputError, match="no part called 'lung'"):
        load_subject(tmp_path / "p7", SegmentChoice.of("lung"))
    save(BALL, tmp_path / "p7/p7_bone.stl")
    with pytest.raises(InputError, match="more than one part called 'bone'"):
        load_subject(tmp_path / "p7")


def test_a_folder_of_subjects_is_told_from_a_subject(tmp_path):
    lay_out(tmp_path, {f"study/{who}/{part}.ply": BALL for who in "ab" for part in ("hip", "femur")})
    a, b = tmp_path / "study/a", tmp_path / "study/b"
    assert find_subjects([tmp_path / "study"]).shapes == find_subjects([a, b, a]).shapes == [a, b]
    assert find_subjects([a]).shapes == [a]
    for name in "cd":
        save_mask(tmp_path / f"maps/{name}.nii", 1)
    assert [path.name for path in find_subjects([tmp_path / "maps"]).shapes] == ["c.nii", "d.nii"]


@pytest.mark.parametrize("pattern", ["s{0}/{1}.ply", "s{0}/s{0}_{1}.ply", "{1}{0}.ply", "s{0}_{1}.ply", "{1}/s{0}.ply"])
@pytest.mark.parametrize(
    ("pair", "are_parts"),
    [
        ({"head": BALL, "shaft": ROD}, True),
        ({"head": BALL, "cup": shifted(BALL, 4)}, True),
        ({"male": STONE, "female": pebble(40, 0.05)}, False),
        ({"left": STONE, "right": shifted(STONE, 9)}, False),
    ],
)
def test_several_structures_to_a_subject_are_told_from_groups_and_sides(pattern, pair, are_parts, tmp_path):
    files = lay_out(tmp_path, {pattern.format(k, name): shape for k in (1, 2, 3) for name, shape in pair.items()})
    warning = parts_warning(files)
    assert ("3 subjects" in warning and "--parts" in warning) if are_parts else warning is None


def test_the_poses_of_several_people_are_not_taken_for_their_parts():
    assert parts_warning(sorted(SAMPLES.glob("body-0[13]-*.ply"))) is None


def test_a_subject_keeps_the_unit_and_the_place_in_a_scan_that_its_parts_share(tmp_path):
    def whole_with(*offsets):
        volume = {"head": [2, 0, 20], "valid": "1", "volume": [256] * 3, "voxelsize": [1] * 3}
        volume |= dict(zip(("xras", "yras", "zras"), np.eye(3), strict=True))
        for name, shift, offset in zip(("lh.pial", "rh.pial"), (-2, 2), offsets, strict=True):
            place = volume | {"filename": f"{name}.mgz", "cras": offset}
            write_geometry(tmp_path / name, STONE.vertices + shift, STONE.triangles, volume_info=place)
        return load_subject(tmp_path).whole

    whole = whole_with([5, 6, 7], [5, 6, 7])
    marks = whole.vertices[::10]
    save_landmarks(Landmarks.from_rows(None, np.add(marks, [5, 6, 7]), "RAS"), tmp_path / "a.fcsv")
    assert load_landmarks(tmp_path / "a.fcsv", on=whole).points == pytest.approx(marks)
    assert whole.original.unit == "mm"
    assert not whole_with([5, 6, 7], [1, 2, 3]).original.scanner_offset.any()
