#!/usr/bin/env bash
# Installs or upgrades the Functions app in az's current subscription. Every
# step can be repeated, so after a failure just run it again.
set -euo pipefail

usage() {
	echo "deploy: $1" >&2
	echo "usage: make deploy LOCATION=westeurope [PARAMS=infra/main.local.bicepparam]" >&2
	exit 2
}

location=${1:-} params=${2:-} package=${3:-}
infra=$(dirname "$0")/../infra
[[ -n $location ]] || usage "LOCATION is not set"
[[ -f $params ]] || usage "no file $params; copy infra/main.example.bicepparam there and edit it"
[[ -f $package ]] || usage "no package $package"
command -v az >/dev/null || usage "the Azure CLI (az) is not on PATH"

deployment=headcount-$(basename "$params" .bicepparam)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# New role assignments and new code take minutes to come into effect.
retry() {
	for _ in {1..10}; do
		"$@" && return
		echo "Not ready; trying again in 30 s." >&2
		sleep 30
	done
	"$@"
}

output() {
	az deployment sub show --name "$deployment" --query "properties.outputs.$1.value" --output "${2:-tsv}"
}

# keys VERB FUNCTION [ARG...]
keys() {
	az functionapp function keys "$1" --resource-group "$group" --name "$app" --function-name "$2" "${@:3}"
}

# ensure_key FUNCTION has Azure make the key "headcount" unless it exists, and
# leaves it in $work/FUNCTION. A failed read must not look like a missing key.
ensure_key() {
	local key
	key=$(keys list "$1" --query headcount --output tsv) || return
	if [[ -z $key ]]; then
		keys set "$1" --key-name headcount --output none || return
		key=$(keys list "$1" --query headcount --output tsv) || return
	fi
	[[ -n $key ]] && printf %s "$key" >"$work/$1"
}

echo "1/4 Resources and roles"
az deployment sub create --name "$deployment" --location "$location" --parameters "$params" --output none
group=$(output resourceGroup)
app=$(output appName)

echo "2/4 Code"
retry az functionapp deployment source config-zip --resource-group "$group" --name "$app" \
	--src "$package" --build-remote false --output none

echo "3/4 Function keys"
retry ensure_key Scale
retry ensure_key Events
# From a file, which keeps the key out of the process list.
retry keys set Pools --key-name headcount --key-value "@$work/Events" --output none

# Last, because Event Grid calls the function before it accepts a subscription.
echo "4/4 Event subscriptions"
delivery=$(output delivery json)
retry az deployment sub create --name "$deployment-events" --location "$location" \
	--template-file "$infra/events.bicep" --parameters "delivery=$delivery" --output none

cat <<EOF

Deployed. For the cluster's side (docs/deploy.md):
  URL        $(output appUrl)
  Object ID  $(output principalId)
  Keys       az functionapp function keys list -g $group -n $app --query headcount -o tsv --function-name Events
             (and --function-name Scale)
EOF
