#!/usr/bin/env bash
# The default recipe for about 5,000 to 50,000 short pairs, as plain fairseq commands. To get the
# flags for another corpus size, run `fairseq-syntax train DATA --save-dir MODEL --dry-run`.
#
#   ours.sh CORPUS OUT [additional fairseq-train flags]
#
# CORPUS is a directory with train, valid and test, each as .mn and .zh. PARSER selects the parser:
# stanza (the default), spacy, or conllu to read CORPUS/train.zh.conllu. A rerun resumes training.
set -euo pipefail
corpus_directory=${1:?usage: ours.sh CORPUS OUT [flags]}
output_directory=${2:?pass the output directory as the second argument}
shift 2
plugin_flags=(--user-dir "$(fairseq-syntax path)" --task dependency_translation)

[ -d "$output_directory/data" ] || fairseq-syntax prepare -s mn -t zh \
    --parser "${PARSER:-stanza}" --destdir "$output_directory/data" \
    --trainpref "$corpus_directory/train" --validpref "$corpus_directory/valid"

fairseq-train "$output_directory/data" "${plugin_flags[@]}" \
    --save-dir "$output_directory/model" --no-epoch-checkpoints \
    --arch syntax_transformer --syntax bias --end-penalty 3 --piece-sampling 0.3 --aligned-start \
    --criterion label_smoothed_cross_entropy_with_rdrop --label-smoothing 0.2 --rdrop-alpha 2.5 \
    --optimizer adamw --lr 0.003 --adam-betas 0.9,0.98 --weight-decay 0.1 \
    --lr-scheduler linear_decay --warmup-updates 400 \
    --best-checkpoint-metric bleu --maximize-best-checkpoint-metric \
    --max-tokens 1024 --required-batch-size-multiple 1 \
    --max-epoch 40 --validate-interval 4 --num-workers 0 "$@"

# Translating raw text needs only the model directory, not the data directory.
fairseq-interactive "$output_directory/model" "${plugin_flags[@]}" \
    --path "$output_directory/model/checkpoint_best.pt" \
    --input "$corpus_directory/test.mn" --buffer-size 2000 --max-tokens 2000 \
    | grep '^D-' | cut -f3 > "$output_directory/test.zh"
fairseq-syntax score --ref "$corpus_directory/test.zh" "$output_directory/test.zh"
