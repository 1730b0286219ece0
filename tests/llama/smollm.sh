#!/usr/bin/env bash
# Downloads a real model into the build folder, and checks on the emulator that `llama` continues a prompt as
# transformers 5.17 does. Run it after `./dev build`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
name=HuggingFaceTB/SmolLM2-135M-Instruct
folder=build/models/$name

for file in config.json model.safetensors; do
  [[ -f $folder/$file ]] && continue
  if ! curl --fail --location --silent --show-error --retry 3 --max-time 300 --create-dirs \
    --output "$folder/$file.part" "https://huggingface.co/$name/resolve/main/$file"; then
    echo "SKIPPED: $name cannot be downloaded." >&2
    exit 0
  fi
  mv "$folder/$file.part" "$folder/$file"
done

ids=$(CUTE_DEVICE=emulator build/bin/llama --model "$folder" --prompt-ids 81,278,265,287,297,275 --tokens 4 | tail -n 1)
echo "$name continues with $ids."
[[ $ids == 310,294,2056,544 ]]
