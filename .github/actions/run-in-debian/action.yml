name: Run in Debian
description: Runs a command as root in a Debian container, in the checkout. The scripts need Debian.
inputs:
  command:
    description: A bash command.
    required: true
  release:
    description: The Debian release.
    default: "12"
  docker-options:
    description: More options for docker run, separated by spaces.
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        RELEASE: ${{ inputs.release }}
        DOCKER_OPTIONS: ${{ inputs.docker-options }}
      # git reads only a checkout that its user owns. /tmp is a volume because tests mount overlays
      # in it, which the container's own overlay does not support.
      run: |
        read -ra options <<<"$DOCKER_OPTIONS"
        trap 'sudo chown -hR "$(id -u):$(id -g)" "$GITHUB_WORKSPACE"' EXIT
        sudo chown -hR 0:0 "$GITHUB_WORKSPACE"
        docker run --rm --volume="$GITHUB_WORKSPACE:/src" --volume=/tmp --workdir=/src --env=CI \
          "${options[@]}" "debian:$RELEASE" bash -euc "$COMMAND"
