"""What start.py installs."""

import pytest

import start


@pytest.mark.parametrize(
    ("installed", "version", "arguments", "is_made_anew", "extras"),
    [
        ("", start.VERSION, "", False, ["dev"]),
        ("", start.VERSION, "--test", False, ["dev", "torch"]),
        ("gpu", start.VERSION, "--test", False, ["dev", "gpu"]),
        ("gpu", "3.11", "", True, ["dev", "gpu"]),
        ("torch", start.VERSION, "--gpu", True, ["dev", "gpu"]),
    ],
)
def test_one_choice_for_the_gpu_is_installed_and_outlasts_a_new_python(
    tmp_path, monkeypatch, installed, version, arguments, is_made_anew, extras
):
    stamp, asked = tmp_path / f"installed-{installed}", []
    stamp.touch()
    monkeypatch.setattr(start, "ENVIRONMENT", tmp_path)
    monkeypatch.setattr(start, "version_of", lambda python: version)
    monkeypatch.setattr(start, "create_environment", stamp.unlink)
    monkeypatch.setattr(start, "install_system_packages", lambda testing: True)
    monkeypatch.setattr(start, "install_python_packages", asked.extend)
    assert start.main(["--setup", *arguments.split()]) == 0
    assert (not stamp.exists(), asked) == (is_made_anew, extras)


def test_two_kinds_of_cuda_are_refused():
    with pytest.raises(SystemExit, match="not both"):
        start.main(["--gpu", "--torch"])
