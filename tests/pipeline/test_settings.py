import pytest

from pellucid import EVNet, InputError, Preparation
from pellucid.preparation.kinds import KINDS, PLANS
from pellucid.workflow.settings import read_config, resolve


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"lable": "x"}, "unknown setting 'lable'; did you mean 'label'"),
        ({"evnet": {"n_component": 3}}, "did you mean 'evnet.n_components'"),
        ({"n_pcs": 3}, "did you mean 'prepare.n_pcs'"),
        ({"evnet": {"seed": 3}}, "did you mean 'seed'"),
        ({"evnet": {"effort": "thorugh"}}, "did you mean 'thorough'"),
        ({"regions": {"k": 1}}, "regions.k is 1; it must be auto or a whole number from 2"),
        ({"regions": 4}, "must be a section"),
        ({"subset": {"smoker": [True]}}, "put the word in quotes"),
        ({"quality": {"n_mads": float("nan")}}, "n_mads is 'nan'"),
        ({"drop": ["column"] * 9000}, "past the limit"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(given, message):
    with pytest.raises(InputError, match=message):
        resolve({"input": "x", **given})


def test_values_are_read_as_they_were_meant():
    config = resolve({"input": "/x", "seed": "7", "label": 2020, "drop": "a", "regions": None})
    assert [config[name] for name in ("input", "seed", "label", "drop")] == [
        ["/x"],
        7,
        "2020",
        ["a"],
    ]
    assert resolve(config) == config


def test_a_files_paths_are_relative_to_it_and_its_codes_stay_as_typed(tmp_path):
    (tmp_path / "c.yaml").write_text(
        "input: d.csv\nseed: 10\nsubset: {id: [007, 1.10, no, 2020-01-02]}"
    )
    config = resolve(read_config(tmp_path / "c.yaml"))
    assert config["input"] == [str(tmp_path / "d.csv")] and config["seed"] == 10
    assert config["subset"] == {"id": ["007", "1.10", "no", "2020-01-02"]}


@pytest.mark.parametrize("text", ["a: [", "- 1", "a: &a [*a]", "a: !!python/name:os.system"])
def test_an_unsound_file_is_refused(text, tmp_path):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError):
        read_config(tmp_path / "c.yaml")


def test_the_estimators_defaults_are_the_commands():
    config, evnet, preparation = resolve({}), EVNet(), Preparation()
    for name in ("n_components", "effort", "n_neighbors"):
        assert config["evnet"][name] == getattr(evnet, name)
    assert (config["prepare"]["n_pcs"], config["device"]) == (evnet.n_pcs, evnet.device)
    assert config["prepare"]["n_variable"] == preparation.n_variable


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_can_be_set_and_described(kind):
    assert resolve({"read": {"kind": kind}})["read"]["kind"] in PLANS
