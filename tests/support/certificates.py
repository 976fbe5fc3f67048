"""Temporary certificates, and a password."""

import subprocess

PASSWORD = "open sesame"
HASH = "$2b$04$j3oj3w/u2JQEUs.iVMJkr.wNT3NtjMyfhTGM4zSb2icRhi0RttN1u"


def make_certificate(directory, name, signer=None, san="IP:127.0.0.1"):
    """Writes NAME.crt and NAME.key. Without `signer` it is a self-signed CA."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    command += f" -subj /CN={name} -keyout {name}.key -out {name}.crt"
    if signer:
        command += f" -CA {signer}.crt -CAkey {signer}.key -addext subjectAltName={san}"
        command += " -addext basicConstraints=CA:false"
    else:
        command += " -addext keyUsage=critical,keyCertSign,digitalSignature"  # For Python 3.13.
    subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)
