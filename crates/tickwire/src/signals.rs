//! The ways in which a person or the system asks the program to stop.

use std::io;

/// Catches SIGINT, SIGTERM and SIGHUP from now on. The future ends at the first of them.
#[cfg(unix)]
pub(crate) fn interruption() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut signals = vec![signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
    // `nohup` ignores it so that the program outlives its terminal, and a handler would undo that.
    if !is_ignored(libc::SIGHUP) {
        signals.push(signal(SignalKind::hangup())?);
    }
    Ok(async move {
        futures_util::future::select_all(signals.iter_mut().map(|it| Box::pin(it.recv()))).await;
    })
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "neither std nor tokio can read a signal's action")]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`. With no new action, the call only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Catches Ctrl-C, Ctrl-Break, the closing of the console and the system's shutdown from now on. The
/// future ends at the first of them. After the last two, Windows allows a few seconds.
#[cfg(windows)]
pub(crate) fn interruption() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::windows;

    let mut ctrl_c = windows::ctrl_c()?;
    let mut ctrl_break = windows::ctrl_break()?;
    let mut close = windows::ctrl_close()?;
    let mut shutdown = windows::ctrl_shutdown()?;
    Ok(async move {
        tokio::select! {
            _ = ctrl_c.recv() => {}
            _ = ctrl_break.recv() => {}
            _ = close.recv() => {}
            _ = shutdown.recv() => {}
        }
        // With nobody listening, a second event would end the program in the middle of its goodbyes.
        std::mem::forget((ctrl_c, ctrl_break, close, shutdown));
    })
}
