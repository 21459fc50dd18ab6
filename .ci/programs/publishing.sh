# Publishing clients and registries to publish to, for the rules npm-publish and twine-upload.
from_npm verdaccio verdaccio@5.33.0
from_pypi pypi twine 'pypiserver[passlib]'
on_path verdaccio/node_modules/.bin/verdaccio pypi/bin/twine pypi/bin/pypi-server
