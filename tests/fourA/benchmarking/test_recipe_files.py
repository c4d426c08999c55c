import pytest

from fourA import InputError, benchmark
from fourA.benchmarking.recipe import load_recipe

SPLIT = "[[splits]]\nfolds = 2\n"
ROW = "[rows.real]\nreal = true\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("title = ", "not valid TOML"),
        (f"version = 2\n{SPLIT}{ROW}", "has format version 2"),
        (ROW, "splits: Field required"),
        (f"seed = 3\n{SPLIT}{ROW}", "unknown key 'seed'; the valid ones are"),
        (f"models = 'stcgn'\n{SPLIT}{ROW}", "models: there is no model 'stcgn'; there are fusion"),
        (f"clips.pattern = '(a'\n{SPLIT}{ROW}", "clips.pattern: is not a regular expression"),
        (f"clips.where = 'train'\n{SPLIT}{ROW}", "clips.where: must be a table"),
        (f"clips.where.n = '9..1'\n{SPLIT}{ROW}", "must span"),
        (f"[[splits]]\n{ROW}", "splits: give either tests or folds"),
        (f"{SPLIT}[rows.real-2d]\n", "rows.real-2d: set real = true"),
        (f"{SPLIT}{ROW}baseline = 'rael'", "rows.real: there is no row 'rael'"),
        (f"{SPLIT}{ROW}training.steps = 0", "rows.real.training: steps must be at least 1"),
        (f"{SPLIT}{ROW}training.stgcn.steps = 'many'", "steps: Input should be a valid integer"),
        (f"{SPLIT}{ROW}[augment]\nsize = '3x'", "augment: size must be like"),
        (f"{SPLIT}{ROW}[training]\npose_weights = 'config.py'", "unknown key 'pose_weights'"),
        (f"{SPLIT}{ROW}[augment]\npose = 'mmpose'", "unknown key 'pose'"),
        ("base = 'mine.toml'", "its bases go round in a circle"),
        ("base = 'jhmdb'", "jhmdb: is no file, and none of the recipes h36m-4a"),
    ],
)
def test_a_fault_is_named_on_one_line(tmp_path, text, cause):
    (path := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError) as error:
        load_recipe(path)
    assert (
        cause in str(error.value) and str(error.value).startswith(str(path)) and "\n" not in str(error.value)
    )


def test_a_base_gives_what_a_recipe_leaves_out(tmp_path):
    (path := tmp_path / "mine.toml").write_bytes(b"\xef\xbb\xbfbase = 'kinetics-15'\r\naugment.views = 3\r\n")
    recipe = load_recipe(path)
    assert recipe.augment["views"] == 3 and recipe.augment["scene"].is_file() and "mixed" in recipe.rows


@pytest.mark.parametrize(
    ("text", "picked", "cause"),
    [
        ("[[splits]]\ntests.all = {}", {}, "both trains on it and has it in the test 'all'"),
        (
            "[[splits]]\nfolds = 2\ntrain.subject = 1",
            {},
            "the field 'subject', but its clips have only group, label",
        ),
        ("[[splits]]\nfolds = 2\ntrain.label = 'swim'", {}, "has no clip for split 1 to train on$"),
        ("[[splits]]\nfolds = 3", {}, "3 folds need as many groups"),
        (SPLIT, {"rows": ["mixed"]}, "has no row 'mixed'; it has real, main, all"),
        (SPLIT, {"tests": ["x"]}, "has no test 'x'"),
        (SPLIT, {"seeds": [-1]}, "a seed must be"),
    ],
)
def test_what_does_not_fit_the_data_is_refused_before_any_work(tmp_path, text, picked, cause):
    for label in ("run", "sit"):
        (tmp_path / "data" / label).mkdir(parents=True)
        (tmp_path / "data" / label / "a.mp4").touch()
    (path := tmp_path / "mine.toml").write_text(f"{ROW}{text}")
    with pytest.raises(InputError, match=cause):
        benchmark(path, tmp_path / "data", tmp_path / "out", **picked)
