import numpy as np
import pytest

from homolog.engine.errors import InputError
from homolog.engine.formats import find_shape_files, is_landmark_file, load, load_landmarks, read_table, write_csv

POINTS = [[1.5, -2.25, 1003.0], [4.0, 5.5, 6.0], [7.0, 8.0, 9.125]]
LABELLED = {
    "clean": "label,x,y,z\na,1.5,-2.25,1003\nb,4,5.5,6\nc,7,8,9.125\n",
    "continental": "\ufeffLabel;X;Y;Z\r\na;1,5;-2,25;1.003\r\nb;4;5,5;6\r\nc;7;8;9,125\r\n",
    "quoted commas": 'label,x,y,z\n"a","1,5","-2,25","1003"\nb,4,"5,5",6\nc,7,8,"9,125"\n',
    "thousands": 'label,x,y,z\na,1.5,-2.25,"1,003.0"\nb,4,5.5,6\nc,7,8,9.125\n',
    "title and gaps": "Skull 12, 2024\n,,,\nlabel,x,y,z\n,mm,mm,mm\na,1.5,-2.25,1003\n\nb,4,5.5,6\nc,7,8,9.125\n,,,\n",
    "reordered": "Z (mm)\tnote\tName\tcoord_y\tPosX\n1003\t\ta\t-2.25\t1.5\n6\tok\tb\t5.5\t4\n9.125\t\tc\t8\t7\n",
    "hint and total": "sep=;\nlabel;x;y;z\na;1.5;-2.25;1003\nb;4;5.5;6\nc;7;8;9.125\nTotal;12.5;11.25;1018.125\n",
    "from R": '"x" "y" "z"\n"a" 1.5 -2.25 1003\n"b" 4 5.5 6\n"c" 7 8 9.125\n',
    "no header": "a, 1.5, -2.25, 1003\nb, 4, 5.5, 6\nc, 7, 8, 9.125",
}
CLOUDS = {
    "a.xyz": "# scan\n1.5\t-2.25  1003\n  4 5.5 6\n\n7 8 9.125\n",
    "commas.xyz": "1,5 -2,25 1003\n4 5,5 6\n7 8 9,125\n",
    "header.asc": "//X Y Z Intensity\n1.5 -2.25 1003 1\n4 5.5 6 2\n7 8 9.125 3\n",
    "units.xyz": "X (m) Y (m) Z (m)\n1.5 -2.25 1003\n4 5.5 6\n7 8 9.125\n",
    "hash.txt": "# z y x\n1003 -2.25 1.5\n6 5.5 4\n9.125 8 7\n",
    "paraview.csv": '"size","Points:0","Points:1","Points:2"\n9,1.5,-2.25,1003\n9,4,5.5,6\n9,7,8,9.125\n',
    "classes.csv": "x,y,z,label\n1.5,-2.25,1003,0\n4,5.5,6,0\n7,8,9.125,0\n",
    "two scans.pts": "2\n1.5 -2.25 1003 -7 9 9 9\n4 5.5 6 -7 9 9 9\n1\n7 8 9.125 -7 9 9 9\n",
    "records.pts": "# cloud\nd 1 1 1\np 1.5 -2.25 1003\np 4 5.5 6\np 7 8 9.125\n",
}


@pytest.mark.parametrize("style", LABELLED)
def test_a_table_reads_the_same_however_it_was_saved(style, write):
    path = write("a.csv", LABELLED[style])
    landmarks = load_landmarks(path)
    assert (landmarks.labels, landmarks.points.tolist(), landmarks.missing) == (("a", "b", "c"), POINTS, ())
    assert load(path).vertices.tolist() == POINTS
    assert is_landmark_file(path)


@pytest.mark.parametrize("name", CLOUDS)
def test_clouds(name, write):
    path = write(name, CLOUDS[name])
    assert load(path).vertices.tolist() == POINTS
    assert not is_landmark_file(path)


@pytest.mark.parametrize("numbers", [(1, 2, 3), (101, 102, 110)])
def test_a_column_that_numbers_the_rows_is_no_coordinate(numbers, write):
    content = "{},1.5,-2.25,1003\n{},4,5.5,6\n{},7,8,9.125\n".format(*numbers)
    assert load(write("a.csv", content)).vertices.tolist() == POINTS


def test_colours_and_normals_are_recognised(write):
    arrays = load(write("a.xyz", "0.5 0 0 200 10 0 0 0.6 0.8\n1 0 0 9 8 7 1 0 0\n")).original.point_data
    assert {name: array[0].tolist() for name, array in arrays.items()} == {
        "RGB": [200, 10, 0],
        "Normals": [0, 0.6, 0.8],
    }


def test_a_table_longer_than_one_block_keeps_every_row(write):
    points = np.random.default_rng(0).normal(size=(17_000, 3))
    content = "".join(f"{x!r};{y!r};{z!r}\n" for x, y, z in points.tolist()).replace(".", ",")
    assert np.array_equal(load(write("a.csv", content)).vertices, points)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x\ty\tz\n1,234\t2\t3\n4\t5,678\t6\n", "'5,678' may have a decimal comma or a thousands separator"),
        ("x;y;z\n1.5;2.5;3\n4,5;5;6\n", "line 3: '4,5' uses another decimal mark"),
        ("x,y,z\n1,5,2,5,3,5\n4,5,5,5,6,5\n", "line 2 has more cells than the header"),
        ("x,y,z\n#DIV/0!,2,3\n4,5,6\n", "line 2: '#DIV/0!' is not a number"),
        ("a,b,c,d\n5,2,3,4\n4,5,6,7\n", "name its coordinates' columns x, y and z"),
        ("x,y,depth\n1,2,3\n4,5,6\n", "name its coordinates' columns x, y and z"),
        ("x,y,z\n1,2,3\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(content, cause, write):
    with pytest.raises(InputError, match=cause):
        load(write("a.csv", content))


@pytest.mark.parametrize(
    "content",
    [
        "name,group,age\nskull 1,wild type,007\nskull 2,,9\n",
        "\ufeffMice, 2024;;;\r\n;;;\r\nname;group;age;\r\n skull 1 ;wild type;007;\r\n\r\nskull 2;;9;\r\n",
        'name\tgroup\tage\n"skull 1"\twild type\t007\nname\tgroup\tage\nskull 2\t\t9',
    ],
)
def test_any_table_is_read_as_text(content, write):
    header, rows = read_table(write("a.csv", content))
    assert (header, rows) == (["name", "group", "age"], [["skull 1", "wild type", "007"], ["skull 2", "", "9"]])


def test_written_text_is_never_a_formula_and_reads_back_unchanged(tmp_path):
    names = ["=1+1", "+a", "-b", "@c", "'=d", "o'clock", 'say "é", twice']
    write_csv(tmp_path / "a.csv", ["name", "=size"], [(name, np.float64(-1.5)) for name in names])
    lines = (tmp_path / "a.csv").read_text(encoding="utf-8").splitlines()
    assert lines[:5] == ["name,'=size", "'=1+1,-1.5", "'+a,-1.5", "'-b,-1.5", "'@c,-1.5"]
    assert read_table(tmp_path / "a.csv") == (["name", "=size"], [[name, "-1.5"] for name in names])


def test_a_folder_gives_its_shapes_in_order_and_nothing_else(write, tmp_path):
    shapes = [write(name, "1 2 3\n4 5 6\n" * 150) for name in ("a2.PLY", "a10.obj", "B.xyz", "cloud.txt")]
    shapes.append(write("deep/lh.pial", b"\xff\xff\xfe"))
    for name in (".hidden.ply", ".git/a.ply", "a.mtl", "a.py.orig", "a.mrk.json", "a.func.gii"):
        write(name, "1 2 3\n")
    write("notes.txt", "Scanned on a Tuesday.\n")
    write("scores.csv", "name,size,pc1,pc2\na,1,2,3\nb,4,5,6\n")
    np.savez(tmp_path / "warp.npz", momenta=np.zeros(3))
    landmarks = write("landmarks.csv", LABELLED["clean"])
    assert find_shape_files([tmp_path, shapes[0], landmarks]) == [*shapes, landmarks]
