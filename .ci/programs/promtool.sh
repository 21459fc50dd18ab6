# The checker of Prometheus metrics, without the server that Debian packs it with.
if [ ! -x "$tools/bin/promtool" ]; then
    (cd "$tools" && apt-get download -qq prometheus)
    dpkg-deb --fsys-tarfile "$tools"/prometheus_*.deb |
        tar -x -C "$tools/bin" --strip-components 3 ./usr/bin/promtool
    rm "$tools"/prometheus_*.deb
fi
