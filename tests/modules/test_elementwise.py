import pytest
import torch
from fairseq import utils
from torch.testing import assert_close

from fairseq_syntax.modules.activations import ACTIVATIONS
from fairseq_syntax.modules.dropout import Dropout


def test_leaky_relu_activations_match_the_paper():
    x = torch.tensor([-100.0, 0.0, 3.0])
    assert ACTIVATIONS["leaky_relu"](x).tolist() == [-1, 0, 3]
    assert ACTIVATIONS["squared_leaky_relu"](x).tolist() == [1, 0, 9]


def test_squared_leaky_relu_does_not_overflow_float16():
    assert ACTIVATIONS["squared_leaky_relu"](torch.tensor([6e4, -6e4]).half()).isfinite().all()


@pytest.mark.filterwarnings("ignore:--activation-fn=gelu_fast")
@pytest.mark.parametrize("activation_name", utils.get_available_activation_fns())
def test_activation_matches_fairseq(activation_name):
    x = torch.linspace(-4, 4, 50)
    assert_close(ACTIVATIONS[activation_name](x), utils.get_activation_fn(activation_name)(x))


@pytest.mark.parametrize("dropout_rate", [0.001, 0.1, 0.3])
def test_dropout_zeroes_the_expected_fraction_and_preserves_the_mean(dropout_rate):
    torch.manual_seed(0)
    x = torch.ones(100_003, 8, requires_grad=True)
    output = Dropout(dropout_rate)(x)
    assert_close(
        output.eq(0).float().mean(0), torch.full((8,), dropout_rate), atol=0.0005, rtol=0.05
    )
    assert output.mean().item() == pytest.approx(1, abs=0.005)
    assert_close(torch.autograd.grad(output.sum(), x)[0], output)
    assert Dropout(dropout_rate).eval()(x) is x


def test_squared_leaky_relu_passes_gradcheck():
    x = torch.linspace(-3, 3, 20, dtype=torch.double, requires_grad=True)
    assert torch.autograd.gradcheck(ACTIVATIONS["squared_leaky_relu"], x)


def test_add_residual_equals_residual_plus_dropout():
    residual, x, dropout = torch.randn(50, 8), torch.randn(50, 8), Dropout(0.3)
    torch.manual_seed(0)
    expected = residual + dropout(x)
    torch.manual_seed(0)
    assert_close(dropout.add_residual(residual, x), expected)
