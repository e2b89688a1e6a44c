#!/bin/sh
# The floor for a chain of tasks: the git commands that radian needs for each, the agent and the check.
# It has no sandbox, keeps no record of a task, and asks git nothing that it could remember.
#
#   chain.sh WORK_DIR AGENT CHECK BRIEF...    in a repository that has `main` checked out
set -eu
work=$1 agent=$2 check=$3
shift 3
objects=$PWD/.git/objects

# What radian makes durable, the script does too.
synced() { git -c core.fsync=committed,reference -c gc.auto=0 -c maintenance.auto=false "$@"; }

# clone DIR COMMIT
clone() {
    git init --quiet --template= --initial-branch "work/$task" "$1"
    echo "$objects" > "$1/.git/objects/info/alternates"
    echo "$target" > "$1/.git/refs/heads/main"
    git -C "$1" reset --quiet --hard "$2"
}

task=0
for brief; do
    task=$((task + 1))
    dir=$work/$task

    target=$(git rev-parse main)
    synced update-ref "refs/pins/$task" "$target"
    clone "$dir" "$target"
    (cd "$dir" && exec "$agent") > "$dir.log" <<END
{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
{"jsonrpc":"2.0","id":2,"method":"session/new","params":{"cwd":"$dir","mcpServers":[]}}
{"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"prompt":[{"type":"text","text":"$brief"}]}}
END

    git -C "$dir" status --porcelain=v2 --branch > /dev/null
    git -C "$dir" add --all
    git -C "$dir" -c maintenance.auto=false commit --quiet --message "Task $task"
    head=$(git -C "$dir" rev-parse HEAD)
    git -C "$dir" pack-objects --quiet --revs --stdout > "$dir.pack" <<END
$head
^$target
END
    synced index-pack --stdin --strict < "$dir.pack" > /dev/null
    base=$(git merge-base "$head" "$target")
    synced update-ref "refs/heads/work/$task" "$head" ""
    git diff --numstat "$base" "$head" > /dev/null

    clone "$work/gate" "$head"
    (cd "$work/gate" && exec sh -c "$check")
    rm -rf "$work/gate"
    synced merge --quiet --ff-only "$head"
done
