"""A fork server that runs commands with PyTorch and fairseq already imported.

The forked child receives the client's arguments, working directory, environment and standard
streams, and imports the plugin itself. A command bypasses the server if WARM_START is empty.
"""

import json
import os
import signal
import socket
import sys

SOCKET_PATH_VARIABLE = "WARM_START"


def delegate_to_server():
    """Run a fairseq, plugin or benchmark command on the server, and exit with its exit code.

    Return without effect in any other process.
    """
    argv = [argument for argument in sys.orig_argv[1:] if argument != "-P"]
    is_module = argv[:1] == ["-m"]
    if is_module:
        del argv[0]
    program_name = os.path.basename(argv[0]) if argv else ""
    socket_path = os.environ.get(SOCKET_PATH_VARIABLE)
    if not (socket_path and program_name.startswith(("fairseq", "benchmarks."))):
        return
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(socket_path)
        socket.send_fds(connection, [b"."], [0, 1, 2])
        request = [is_module, argv, os.getcwd(), dict(os.environ)]
        connection.sendall(json.dumps(request).encode() + b"\n")
        response = connection.recv(1)
    os._exit(response[0] if response else 1)


def _exit_on_disconnect(connection):
    if not connection.recv(1):
        os._exit(1)


def _handle_request(connection):
    """Run the client's command in this forked child, and send back its exit code as one byte."""
    import atexit
    import runpy
    import threading

    for standard_fd, received_fd in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(received_fd, standard_fd)
        os.close(received_fd)
    request = json.loads(connection.makefile().readline())
    is_module, sys.argv, working_directory, environment = request
    os.chdir(working_directory)
    os.environ.clear()
    os.environ.update(environment)
    # Disable the plugin's parent-process monitoring: this child exits when its client disconnects.
    os.environ.pop("FAIRSEQ_SYNTAX_PARENT", None)
    sys.path[:0] = environment["PYTHONPATH"].split(os.pathsep)
    if sys.argv[0].startswith("benchmarks."):
        sys.path.append(working_directory)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    threading.Thread(target=_exit_on_disconnect, args=[connection], daemon=True).start()
    exit_code = 0
    try:
        if is_module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as system_exit:
        exit_code = system_exit.code or 0
        if not isinstance(exit_code, int):
            print(exit_code, file=sys.stderr)
            exit_code = 1
    except BaseException:
        sys.excepthook(*sys.exc_info())
        exit_code = 1
    # The child ends with os._exit, which skips these steps of interpreter shutdown.
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    connection.sendall(bytes([exit_code % 256]))


def _preload_libraries():
    """Import the slow libraries, and trigger the lazy initialization of Numba and fairseq."""
    import gc
    import logging
    import warnings

    import joblib  # noqa: F401
    import mongol_norm  # noqa: F401
    import networkx  # noqa: F401
    import numba
    import torch._dynamo  # noqa: F401
    from fairseq import options
    from fairseq.dataclass.utils import convert_namespace_to_omegaconf

    numba.njit(lambda x: x + 1)(1)
    with warnings.catch_warnings(action="ignore"):
        flags = ["data", "--arch", "transformer", "--optimizer", "adam"]
        convert_namespace_to_omegaconf(
            options.parse_args_and_arch(options.get_training_parser(), flags)
        )
    logging.root.handlers.clear()
    logging.root.setLevel(logging.WARNING)
    gc.collect()
    gc.freeze()


def _serve_requests(listener):
    """Fork a child for each connection to `listener`, until standard input is closed."""
    import select

    _preload_libraries()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                try:
                    _handle_request(connection)
                finally:
                    os._exit(0)


if __name__ == "__main__":
    _serve_requests(socket.socket(fileno=int(sys.argv[1])))
