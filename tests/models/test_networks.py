import numpy as np
import pytest
import torch

from core.nets.fast_gru import fast_gru
from core.nets.network import build_network
from core.shapes import LanguageModelShape, Seq2SeqShape
from core.source import pad, turn_ages
from core.vocabulary import END, PAD

# Unequal sizes, so that a swapped axis fails loudly.
CHAT = Seq2SeqShape(vocabulary=31, embedding=12, encoder=5, hidden=7, layers=2, heads=3, matcher=6)
TEXT = LanguageModelShape(vocabulary=31, embedding=6, hidden=10, attention=4, window=3)
INPUTS = torch.tensor([[2, 9, 8, 7, 20, 6], [2, 11, 12, 13, 14, 15]])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def source_of(*rows):
    source = pad(rows)
    return torch.tensor(source), torch.tensor(turn_ages(source))


def stepped(network, state, memory=()):
    """Each input's log-probability, a step at a time."""
    log_probs = []
    for tokens, targets in zip(INPUTS.T, INPUTS.T[1:], strict=False):
        options, *state = network.step(tokens, *state, *memory)
        log_probs.append(options[range(len(targets)), targets])
    return torch.stack(log_probs, dim=1)


def whole(network, features):
    log_probs = network.lexicon.logits(features).log_softmax(dim=-1)
    return log_probs[:, :-1].gather(2, INPUTS[:, 1:, None]).squeeze(2)


def test_fast_gru_has_torchs_states_and_gradients():
    gru = torch.nn.GRU(5, 7, batch_first=True).double()
    inputs = torch.randn(3, 4, 5, dtype=torch.double, requires_grad=True)
    first = torch.randn(3, 7, dtype=torch.double, requires_grad=True)
    ours, theirs = fast_gru(gru, inputs, first), gru(inputs, first[None])[0]
    torch.testing.assert_close(ours, theirs)
    leaves, direction = [inputs, first, *gru.parameters()], torch.randn_like(ours)
    torch.testing.assert_close(*(torch.autograd.grad(s, leaves, direction) for s in (ours, theirs)))


def test_chat_steps_agree_with_the_training_pass():
    network = build_network(CHAT).eval()
    source, ages = source_of([9, END, 10, 11, END], [12, END])
    hidden, _, *memory = network.encode(source, ages)
    visible = torch.block_diag(*(source != PAD).unsqueeze(1))
    expected = whole(network, network(source, ages, INPUTS)[0])
    torch.testing.assert_close(stepped(network, [hidden, visible, visible * 0.0], memory), expected)


def test_padding_changes_nothing():
    network = build_network(CHAT).eval()
    alone, _ = network(*source_of([12, 13, END]), INPUTS[:1])
    padded, weights = network(*source_of([12, 13, END], [9, 8, 7, 6, 5, END]), INPUTS)
    torch.testing.assert_close(padded[:1], alone)
    assert weights[0, :, 3:].max() == 0


def test_language_model_steps_agree_with_the_training_pass_beyond_the_window():
    network = build_network(TEXT).eval()
    state = [torch.zeros(2, *sizes) for sizes in TEXT.state_sizes]
    torch.testing.assert_close(stepped(network, state), whole(network, network(INPUTS)[0]))


def test_language_model_never_sees_the_future():
    network = build_network(TEXT).eval()
    changed = INPUTS.clone()
    changed[:, 4:] = 30
    before, after = network(INPUTS)[0], network(changed)[0]
    torch.testing.assert_close(before[:, :4], after[:, :4])
    assert not torch.allclose(before[:, 4:], after[:, 4:])


def test_turn_ages_count_back_from_the_message():
    ages = turn_ages(pad([[7, END, 8, 9, END, 6, END], [5, END]]))
    np.testing.assert_array_equal(ages, [[2, 2, 1, 1, 1, 0, 0], [0] * 7])
