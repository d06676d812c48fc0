//! Sends signals to a child, or on Windows the nearest thing.

use std::process::{Child, Command};

/// Call it before the child is spawned.
pub(crate) fn prepare(command: &mut Command) -> &mut Command {
    // A console's events go to whole groups, and the tests must not be in this one.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(
        command,
        windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP,
    );
    command
}

#[cfg(unix)]
pub(crate) fn send(child: &mut Child, name: &str) {
    use rustix::process::{Pid, Signal, kill_process};
    let signal = match name {
        "CONT" => Signal::CONT,
        "HUP" => Signal::HUP,
        "INT" => Signal::INT,
        "KILL" => Signal::KILL,
        "STOP" => Signal::STOP,
        "TERM" => Signal::TERM,
        _ => panic!("no signal is called {name}"),
    };
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// Of the polite requests to stop, only Ctrl-Break can be sent to one group.
#[cfg(windows)]
#[expect(unsafe_code, reason = "std cannot send a console event")]
pub(crate) fn send(child: &mut Child, name: &str) {
    use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, GenerateConsoleCtrlEvent};
    if name == "KILL" {
        return child.kill().unwrap();
    }
    // SAFETY: the call takes two numbers, and touches none of our memory.
    let is_sent = unsafe { GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, child.id()) } != 0;
    assert!(is_sent, "{}", std::io::Error::last_os_error());
}
