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


@pytest.mark.parametrize(
    ("system", "machine", "release", "glibc", "has_window"),
    [
        ("Linux", "x86_64", "6.1.0-18-amd64", "2.36", True),
        ("Linux", "x86_64", "4.18.0-553.el8_10.x86_64", "2.28", False),
        ("Linux", "x86_64", "4.18.0-553.el8_10.x86_64", "2.39", True),
        ("Linux", "x86_64", "3.10.0-1160.el7.x86_64", "2.17", None),
        ("Linux", "aarch64", "6.1.0-18-arm64", "2.36", None),
        ("Linux", "x86_64", "6.6.14-0-lts", "", None),
        ("Windows", "AMD64", "11", "", True),
        ("Darwin", "arm64", "23.4.0", "", True),
        ("Darwin", "x86_64", "23.4.0", "", None),
    ],
)
def test_a_system_without_builds_is_refused_at_once(
    monkeypatch, system, machine, release, glibc, has_window
):
    libc = ("glibc" if glibc else "", glibc)
    told = {"system": system, "machine": machine, "release": release, "libc_ver": libc}
    for name, value in told.items():
        monkeypatch.setattr(start.platform, name, lambda value=value: value)
    if has_window is None:
        with pytest.raises(SystemExit, match=f"This is {system}"):
            start.main(["--setup"])
    else:
        assert start.can_have_a_window() == has_window
