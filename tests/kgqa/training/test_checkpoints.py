import torch

from kgqa.training.checkpoints import read_checkpoint, write_checkpoint


def test_a_checkpoint_is_read_whole_or_not_at_all(tmp_path):
    path, state = tmp_path / "run.safetensors", {"now/weight": torch.arange(4.0), "adam/step": torch.tensor(3.0)}
    assert read_checkpoint(path) == {}
    write_checkpoint(path, state)
    torch.testing.assert_close(read_checkpoint(path), state)
    whole = path.read_bytes()
    flipped = (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole)))
    for damaged in (whole[:-1], b"", *flipped):
        path.write_bytes(damaged)
        assert read_checkpoint(path) == {}
