"""The far end of a pseudo-terminal, which answers as the shell of a DWM1001 is documented to."""

import os
import select
import threading
import tty

LINE = b"DIST,2,AN0,0E15,1.00,2.00,2.50,3.25,AN1,0123,0.00,-4.00,2.50,6.50,POS,1.00,1.00,0.50,60"
LINKS = {"0E15": 3.25, "0123": 6.5}


class SerialTag:
    """`path` leads to it while it is plugged in, as a link under /dev/serial does."""

    def __init__(self, path, lines=(LINE,), in_shell=False, reporting=False, deaf=False):
        self.path, self.lines, self.deaf = path, lines, deaf
        self.in_shell, self.reporting, self.in_reach = in_shell, reporting, True
        self.commands, self._last = [], b""
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        path.symlink_to(os.ttyname(self._slave))
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._unplugged.set()
        self._thread.join()
        self.path.unlink()
        os.close(self._master)
        os.close(self._slave)

    def _run(self):
        typed, returns = b"", 0
        while not self._unplugged.is_set():
            if select.select([self._master], [], [], 0.02)[0]:
                *commands, typed = (typed + os.read(self._master, 1000)).split(b"\r")
                for command in () if self.deaf else commands:
                    returns = 0 if command else returns + 1
                    self._obey(command, returns)
            if self.reporting and self.in_reach:
                self._send(b"".join(line + b"\r\n" for line in self.lines))

    def _obey(self, command, returns):
        self.commands.append(command)
        if not self.in_shell:
            self.in_shell, self._last = returns >= 2, b""
            self._send(b"\r\ndwm> " if self.in_shell else b"@\x01\x01")
            return
        command = self._last = command or self._last  # A bare return repeats the last command.
        self.reporting ^= command == b"lec"
        answer = b"[000012.340 INF] uwb0: panid=x1234 addr=xDECA0123456700A7\r\n" if command == b"si" else b""
        self._send(command + b"\r\n" + answer + b"dwm> ")

    def _send(self, data):
        if select.select([], [self._master], [], 0)[1]:
            os.write(self._master, data)
