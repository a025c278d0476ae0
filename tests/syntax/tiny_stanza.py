"""Train tiny Stanza models on the synthetic corpus, in the layout of a Stanza download."""

import json
import sys
from pathlib import Path

from stanza.models import lemmatizer, parser, tagger, tokenizer

from fairseq_syntax.demo import synthetic_corpus

PROCESSORS = ["tokenize", "pos", "lemma", "depparse"]


def write_treebank(output_directory):
    examples = synthetic_corpus.generate_examples(200, seed=5)
    rows, texts, labels = [], [], []
    for example in examples:
        texts.append(example.target)
        # One label per character: 1 ends a word, 2 ends a sentence, and 0 neither.
        boundary_labels = []
        for sentence in example.sentences:
            rows.append("# text = " + "".join(word.text for word in sentence))
            for word_id, (text, head) in enumerate(sentence, 1):
                tag, relation = ("NOUN", "dep") if head else ("VERB", "root")
                rows.append(f"{word_id}\t{text}\t{text}\t{tag}\t{tag}\t_\t{head}\t{relation}\t_\t_")
                boundary_labels += "0" * (len(text) - 1) + "1"
            rows.append("")
            boundary_labels[-1] = "2"
        labels.append("".join(boundary_labels))
    (output_directory / "gold.conllu").write_text("\n".join(rows) + "\n", encoding="utf-8")
    (output_directory / "text.txt").write_text("\n\n".join(texts) + "\n\n", encoding="utf-8")
    (output_directory / "labels.txt").write_text("\n\n".join(labels) + "\n\n", encoding="utf-8")
    (output_directory / "mwt.json").write_text("[]", encoding="utf-8")


def train_tiny_models(output_directory):
    write_treebank(output_directory)
    gold_path, text_path, labels_path = (
        str(output_directory / name) for name in ("gold.conllu", "text.txt", "labels.txt")
    )

    def train_processor(trainer, processor, flags, path_flags):
        save_directory = output_directory / "zh-hans" / processor
        save_directory.mkdir(parents=True)
        save_flags = ["--save_dir", str(save_directory), "--save_name", "tiny.pt"]
        trainer.main(
            [*flags.split(), "--shorthand", "zh-hans_tiny", "--cpu", *save_flags, *path_flags]
        )

    treebank_flags = [
        "--train_file",
        gold_path,
        "--eval_file",
        gold_path,
        "--output_file",
        str(output_directory / "out"),
    ]
    small_model_flags = (
        "--lang zh-hans --no_pretrain --no_char --hidden_dim 32 --num_layers 1 --word_emb_dim 16 "
        "--tag_emb_dim 8 --deep_biaff_hidden_dim 16 "
        "--dropout 0 --word_dropout 0 --lr 0.01 "
    )
    tokenizer_flags = ["--txt_file", text_path, "--label_file", labels_path]
    tokenizer_flags += ["--mwt_json_file", str(output_directory / "mwt.json")]
    tokenizer_flags += ["--dev_txt_file", text_path, "--dev_label_file", labels_path]
    tokenizer_flags += [
        "--dev_conll_gold",
        gold_path,
        "--conll_file",
        str(output_directory / "out"),
    ]
    train_processor(
        tokenizer,
        "tokenize",
        "--lang zh-hans --steps 80 --eval_steps 80 --lr0 0.02 --hidden_dim 16 --no_use_mwt",
        tokenizer_flags,
    )
    train_processor(
        tagger,
        "pos",
        small_model_flags + "--max_steps 20 --eval_interval 20 --batch_size 50",
        treebank_flags,
    )
    train_processor(lemmatizer, "lemma", "--dict_only", treebank_flags)
    train_processor(
        parser,
        "depparse",
        small_model_flags + "--max_steps 80 --eval_interval 80 --batch_size 400",
        treebank_flags,
    )
    language_resources = {processor: {"tiny": {}} for processor in PROCESSORS}
    language_resources["packages"] = {"default": dict.fromkeys(PROCESSORS, "tiny")}
    (output_directory / "resources.json").write_text(
        json.dumps({"zh-hans": language_resources}), encoding="utf-8"
    )


if __name__ == "__main__":
    train_tiny_models(Path(sys.argv[1]))
