"""Helpers that build models and tasks in the test process from fairseq command-line flags."""

from types import SimpleNamespace

import torch
from fairseq import models, options, tasks
from fairseq.data import Dictionary, data_utils
from fairseq.dataclass.utils import convert_namespace_to_omegaconf

SMALL_MODEL_FLAGS = (
    "--encoder-embed-dim 32 --encoder-ffn-embed-dim 48 --encoder-layers 2 --decoder-layers 2"
)
NO_DROPOUT_FLAGS = "--dropout 0 --attention-dropout 0 --activation-dropout 0"
PAD, EOS = 1, 2


def create_dictionary(vocabulary_size):
    dictionary = Dictionary()
    for index in range(vocabulary_size - len(dictionary)):
        dictionary.add_symbol(f"t{index}")
    return dictionary


def parse_training_flags(flags, data_directory="unused"):
    arguments = [str(data_directory), "--task", "dependency_translation", *flags.split()]
    return options.parse_args_and_arch(options.get_training_parser(), arguments)


def build_model(
    flags, source_vocabulary_size=30, target_vocabulary_size=30, should_perturb_weights=True
):
    """Build a seeded model in evaluation mode.

    `should_perturb_weights` adds noise to all parameters: initial values of 0 or 1 can mask bugs.
    """
    torch.manual_seed(0)
    task = SimpleNamespace(
        source_dictionary=create_dictionary(source_vocabulary_size),
        target_dictionary=create_dictionary(target_vocabulary_size),
    )
    model = models.build_model(parse_training_flags(flags), task).eval()
    if should_perturb_weights:
        with torch.no_grad():
            for weight in model.parameters():
                weight += 0.1 * torch.randn_like(weight)
    return model


def build_task(data_directory, flags=""):
    """Return (task, model, config), built as `fairseq-train` builds them."""
    args = parse_training_flags(
        f"--arch syntax_transformer --no-save {SMALL_MODEL_FLAGS} {flags}", data_directory
    )
    config = convert_namespace_to_omegaconf(args)
    task = tasks.setup_task(config.task)
    return task, task.build_model(config.model), config


def generate_sentences(*lengths, seed=0):
    """Return a tensor of random token IDs for each of `lengths`, with EOS appended."""
    rng = torch.Generator().manual_seed(seed)
    return [
        torch.cat([torch.randint(4, 30, (length,), generator=rng), torch.tensor([EOS])])
        for length in lengths
    ]


def collate_batch(sentences, should_pad_left=False, should_shift_right=False):
    return data_utils.collate_tokens(
        sentences, PAD, EOS, should_pad_left, move_eos_to_beginning=should_shift_right
    )


def compute_logits(model, source_ids, previous_ids, **forward_kwargs):
    return model(source_ids, source_ids.ne(PAD).sum(1), previous_ids, **forward_kwargs)[0]
