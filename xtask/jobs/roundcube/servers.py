"""Seeds a new folder, and serves Roundcube, Dovecot and an SMTP sink from it. Usage: servers.py FOLDER PORT"""

import grp
import json
import os
import pwd
import secrets
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from seed import ACCOUNT, PASSWORD, seed

LIVE, PORT = Path(sys.argv[1]), int(sys.argv[2])


class Smtp(socketserver.StreamRequestHandler):
    """Delivers nothing: keeps each message in sink/, with its envelope's recipients in X-Envelope-To headers."""

    def say(self, line):
        self.wfile.write(f"{line}\r\n".encode())

    def handle(self):
        self.say("220 sink.example")
        recipients = []
        for line in self.rfile:
            match line[:4].upper():
                case b"MAIL" | b"RSET":
                    recipients = []
                case b"RCPT":
                    recipients.append(line.partition(b"<")[2].partition(b">")[0])
                case b"DATA":
                    self.say("354 Go on")
                    self.keep(recipients)
                case b"QUIT":
                    return self.say("221 Bye")
            self.say("250 OK")

    def keep(self, recipients):
        lines = [b"X-Envelope-To: %s\r\n" % recipient for recipient in recipients]
        for line in self.rfile:
            if line == b".\r\n":
                (LIVE / "sink" / f"{time.time_ns()}.eml").write_bytes(b"".join(lines))
                return
            lines.append(line.removeprefix(b"."))


def configure_dovecot(port, sockets):
    account = pwd.getpwuid(os.getuid())
    if account.pw_uid:
        # Only root may change to the system's accounts, or into another root folder.
        home = f'mail_home = "{LIVE}"'
        rights = f"""
default_login_user = {account.pw_name}
default_internal_user = {account.pw_name}
default_internal_group = {grp.getgrgid(account.pw_gid).gr_name}
service anvil {{
  chroot =
}}
service imap-login {{
  chroot =
}}"""
    else:
        # Dovecot opens no mail as root, and the folders above this one may be closed to everybody else.
        account, home, rights = pwd.getpwnam("nobody"), "mail_home = /", f'mail_chroot = "{LIVE}"'
        for path in (LIVE / "tmp", LIVE / "Maildir", *(LIVE / "Maildir").rglob("*")):
            os.chown(path, account.pw_uid, account.pw_gid)
        LIVE.chmod(0o755)
    path = LIVE / "config" / "dovecot.conf"
    path.write_text(f"""protocols = imap
listen = 127.0.0.1
ssl = no
base_dir = "{sockets}"
state_dir = "{LIVE}/config"
log_path = "{LIVE}/logs/dovecot.log"
mail_location = maildir:~/Maildir
mail_max_userip_connections = 100
first_valid_uid = 1
{home}
{rights}
passdb {{
  driver = static
  username_filter = {ACCOUNT}
  args = password={PASSWORD}
}}
userdb {{
  driver = static
  args = uid={account.pw_uid} gid={account.pw_gid}
}}
service imap-login {{
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = 0
  }}
}}
""")
    return path


def configure_roundcube(imap_port, smtp_port):
    settings = {
        "db_dsnw": f"sqlite:///{LIVE}/roundcube.db",
        "imap_host": f"127.0.0.1:{imap_port}",
        "smtp_host": f"127.0.0.1:{smtp_port}",
        "smtp_user": "",
        "smtp_pass": "",
        "des_key": secrets.token_hex(12),
        "log_dir": f"{LIVE}/logs",
        "temp_dir": f"{LIVE}/tmp",
    }
    config = LIVE / "config"
    (config / "settings.json").write_text(json.dumps(settings, indent=2))
    (config / "config.inc.php").write_text(
        "<?php\n$config = json_decode(file_get_contents(__DIR__ . '/settings.json'), true);\n"
    )
    for name in ("defaults.inc.php", "mimetypes.php"):
        (config / name).symlink_to(f"/etc/roundcube/{name}")


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main(stack):
    def start(*command, **env):
        process = stack.enter_context(subprocess.Popen(command, env={"PATH": os.environ["PATH"], **env}))
        stack.callback(process.terminate)
        return process

    seed(LIVE)
    for name in ("config", "logs", "sink", "tmp"):
        (LIVE / name).mkdir()
    with socket.socket() as reserved:  # Keeps the other two off Roundcube's port.
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", PORT))
        sink = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Smtp)
        with socket.create_server(("127.0.0.1", 0)) as free:
            imap_port = free.getsockname()[1]
    sink.daemon_threads = True
    threading.Thread(target=sink.serve_forever, daemon=True).start()

    # Dovecot's sockets need a short path that its own accounts can reach.
    sockets = stack.enter_context(tempfile.TemporaryDirectory(prefix="dovecot", dir="/tmp", ignore_cleanup_errors=True))
    os.chmod(sockets, 0o755)
    dovecot = start("/usr/sbin/dovecot", "-F", "-c", configure_dovecot(imap_port, sockets))
    while not is_open(imap_port):
        if dovecot.poll() is not None:
            sys.exit(f"Dovecot did not start: see {LIVE}/logs")
        time.sleep(0.1)

    configure_roundcube(imap_port, sink.server_address[1])
    env = {"ROUNDCUBE_CONFIG_DIR": f"{LIVE}/config", "TMPDIR": f"{LIVE}/tmp", "PHP_CLI_SERVER_WORKERS": "4"}
    sys.exit(start("php", "-q", "-S", f"127.0.0.1:{PORT}", "-t", "/var/lib/roundcube/public_html", **env).wait())


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as stack:
        main(stack)
