#!/usr/bin/env bash
# Download MTNLS, train the default recipe on it, and translate and score its test split.
#
#   mtnls.sh OUT [--from DIRECTORY] [fairseq-train flags, such as --max-epoch 4]
#
# --from names a directory or base URL that contains the MTNLS data.zip. A rerun skips the completed
# steps and resumes training.
set -euo pipefail
output_directory=${1:?usage: mtnls.sh OUT [--from DIRECTORY] [fairseq-train flags]}
shift
download_command=(python3 "$(dirname "$0")/download_mtnls.py")
train_flags=()
while (($#)); do
    case $1 in
        --from) download_command+=(--from "${2:?--from needs a directory}") && shift ;;
        --from=*) download_command+=("$1") ;;
        *) train_flags+=("$1") ;;
    esac
    shift
done
corpus_directory=$output_directory/corpus
data_directory=$output_directory/data
model_directory=$output_directory/model

[ -d "$corpus_directory" ] || "${download_command[@]}" "$corpus_directory"
[ -d "$data_directory" ] || fairseq-syntax prepare -s mn -t zh --parser none \
    --trainpref "$corpus_directory/train" --validpref "$corpus_directory/valid" \
    --testpref "$corpus_directory/test" --destdir "$data_directory"
# Under `set -u`, macOS's bash treats an empty array as an unset variable.
fairseq-syntax train "$data_directory" --save-dir "$model_directory" \
    ${train_flags[@]+"${train_flags[@]}"} >&2
fairseq-syntax translate "$model_directory" "$corpus_directory/test.mn" \
    --out "$output_directory/test.zh"
fairseq-syntax score --ref "$corpus_directory/test.zh" "$output_directory/test.zh"
