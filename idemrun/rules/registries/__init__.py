"""What the rules for `npm publish` and `twine upload` know about their clients and registries."""
