import numpy as np
import pytest

from mcigui.models.networks.training import checkpoint
from mcigui.models.networks.training.schedule import Epoch
from mcigui.runtime.backend import engine, keras


def test_a_large_checkpoint_is_written_every_few_minutes_and_at_the_end(tmp_path, monkeypatch):
    seconds = [0]
    monkeypatch.setattr(checkpoint, "LARGE_BYTES", 10)
    monkeypatch.setattr(checkpoint, "monotonic", lambda: seconds[0])
    state, path, history, stored_epochs = keras.Variable(np.zeros(3)), tmp_path / "fold.npz", [], []
    stored = checkpoint.Checkpoint(path, [state], [])
    for number in range(1, 8):
        seconds[0] += 120
        history.append(Epoch(number, 1, 1, 0.5, 0.5, 120))
        state.assign(np.full(3, number))
        stored.save({"kernel": keras.ops.copy(state)}, history, is_last=number == 7)
        if path.exists():
            restored = keras.Variable(np.zeros(3))
            best, epochs = checkpoint.Checkpoint(path, [restored], []).restore()
            stored_epochs.append((len(epochs), best["kernel"][0], restored.numpy()[0]))
    assert stored_epochs == [(3, 3, 3)] * 3 + [(6, 6, 6), (7, 7, 0)]


@pytest.mark.parametrize("was_float16", [False, True])
def test_a_run_goes_on_where_another_gpu_trains_in_another_precision(tmp_path, was_float16):
    def training(in_float16):
        weight, adam = keras.Variable(np.zeros(3)), keras.optimizers.Adam()
        optimiser = engine.with_loss_scaling(adam) if in_float16 else adam
        optimiser.build([weight])
        stored = checkpoint.Checkpoint(tmp_path / "fold.npz", [weight], optimiser.variables)
        return stored, [weight, *adam.variables]

    stopped, variables = training(was_float16)
    for number, variable in enumerate(variables, 1):
        variable.assign(np.full(variable.shape, number, variable.dtype))
    stopped.save({}, [], is_last=False)
    resumed, variables = training(not was_float16)
    resumed.restore()
    assert [variable.numpy().max() for variable in variables] == [1, 2, 3, 4, 5]
