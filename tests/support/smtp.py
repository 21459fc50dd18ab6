"""A loopback SMTP server, and real mail clients that know of no other."""

import asyncio
import email
import email.policy
import threading

from aiosmtpd.smtp import SMTP

from support.programs import need


class MailServer:
    """Puts msmtp on the sandbox's PATH as `sendmail`, and has `mail` hand its mail to that."""

    def __init__(self, box):
        msmtp = need("msmtp")
        self.messages = []
        self.before = self.after = lambda kind: None  # as in GitHub; the kind is "mail"
        self._loop = asyncio.new_event_loop()
        listening = self._loop.create_server(
            lambda: SMTP(self, hostname="localhost", loop=self._loop), "127.0.0.1", 0
        )
        self._server = self._loop.run_until_complete(listening)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self.port = self._server.sockets[0].getsockname()[1]
        config = box.home / ".msmtprc"
        config.write_text(
            f"account default\nhost 127.0.0.1\nport {self.port}\nfrom robot@example.invalid\n"
        )
        config.chmod(0o600)
        self.sendmail = box.script("sendmail", "")
        self.sendmail.unlink()
        self.sendmail.symlink_to(msmtp)
        self.mailrc = box.home / ".mailrc"
        self.mailrc.write_text(f"set sendmail={self.sendmail}\nset sendwait\n")

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address.startswith("nobody@"):
            return "550 5.1.1 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        await asyncio.to_thread(self._take, envelope.content)
        return "250 OK"

    def _take(self, content):
        self.before("mail")
        self.messages.append(email.message_from_bytes(content, policy=email.policy.default))
        self.after("mail")

    @property
    def bodies(self):
        parts = [message.get_body(("html", "plain")) for message in self.messages]
        return [part.get_content().strip() for part in parts]

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _stop(self):
        self._server.close()
        sessions = asyncio.all_tasks() - {asyncio.current_task()}
        for session in sessions:
            session.cancel()
        await asyncio.gather(*sessions, return_exceptions=True)
