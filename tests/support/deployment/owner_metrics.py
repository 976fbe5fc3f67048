"""Serves the owner series of a cluster's objects, under kube-state-metrics' names and labels."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


def _format_owner_series(kubernetes_object):
    kind, metadata = kubernetes_object["kind"].lower(), kubernetes_object["metadata"]
    label = "job_name" if kind == "job" else kind
    for owner in metadata.get("ownerReferences", []):
        yield (
            f'kube_{kind}_owner{{namespace="{metadata["namespace"]}",{label}="{metadata["name"]}",'
            f'owner_kind="{owner["kind"]}",owner_name="{owner["name"]}",'
            f'owner_is_controller="{str(owner["controller"]).lower()}"}} 1\n'
        )


class OwnerMetrics:
    """Use it in a `with` block. It serves the objects of the last reload_objects()."""

    def __init__(self, cluster, extra_objects):
        self._cluster, self._extra_objects = cluster, extra_objects
        self.reload_objects()
        owner_metrics = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response_only(200)
                self.send_header("Content-Type", "text/plain; version=0.0.4")
                self.end_headers()
                self.wfile.write(owner_metrics._exposition)

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def reload_objects(self):
        objects = self._cluster.get_resource("default", "pods,replicasets,jobs", "-A")["items"]
        lines = (
            line for item in objects + self._extra_objects for line in _format_owner_series(item)
        )
        self._exposition = "".join(lines).encode()
