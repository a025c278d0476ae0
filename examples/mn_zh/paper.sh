#!/usr/bin/env bash
# The paper's final model and training recipe, as plain fairseq commands.
#
#   paper.sh CORPUS OUT [additional fairseq-train flags]
#
# CORPUS is a directory with train, valid and test, each as .mn and .zh. PARSER selects the parser:
# stanza (the default), spacy, or conllu to read CORPUS/train.zh.conllu. A rerun resumes training.
set -euo pipefail
corpus_directory=${1:?usage: paper.sh CORPUS OUT [flags]}
output_directory=${2:?pass the output directory as the second argument}
shift 2
plugin_flags=(--user-dir "$(fairseq-syntax path)" --task dependency_translation)

[ -d "$output_directory/data" ] || fairseq-syntax prepare -s mn -t zh --recipe paper \
    --parser "${PARSER:-stanza}" \
    --trainpref "$corpus_directory/train" --validpref "$corpus_directory/valid" \
    --testpref "$corpus_directory/test" --destdir "$output_directory/data"

fairseq-train "$output_directory/data" "${plugin_flags[@]}" \
    --save-dir "$output_directory/model" --no-epoch-checkpoints \
    --arch syntax_transformer_enc_dec_ez --syntax bias --criterion cross_entropy \
    --optimizer adamw --lr 0.0001 --adam-betas 0.9,0.999 --weight-decay 0.02 \
    --lr-scheduler reduce_lr_on_plateau --lr-shrink 0.5 --lr-patience 0 \
    --best-checkpoint-metric accuracy --maximize-best-checkpoint-metric \
    --batch-size 120 --max-epoch 35 "$@"

fairseq-generate "$output_directory/data" "${plugin_flags[@]}" \
    --path "$output_directory/model/checkpoint_best.pt" --beam 1 \
    --results-path "$output_directory"

# fairseq-generate orders its output by source length, so sort it by sentence id.
grep '^D-' "$output_directory/generate-test.txt" \
    | sort -t- -k2,2n | cut -f3 > "$output_directory/test.zh"
fairseq-syntax score --ref "$corpus_directory/test.zh" "$output_directory/test.zh"
