//! Runs this program in a new network namespace that has only loopback, where the system allows it.

use std::ffi::OsString;
use std::process::{Command, Stdio};

fn unshare() -> Command {
    let mut command = Command::new(which::which("unshare").unwrap_or("/usr/bin/unshare".into()));
    command.args(["--user", "--map-root-user", "--net", "--"]);
    command
}

/// A command that runs this same program in a new namespace. `None` if the system allows none.
pub fn in_namespace() -> Option<Command> {
    let program = std::env::current_exe().ok()?;
    let test_run = unshare()
        .arg(&program)
        .arg("--version")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    let mut command = unshare();
    command.arg(program);
    test_run.is_ok_and(|it| it.success()).then_some(command)
}

/// Replaces this process with the same program, given `arguments`, in a new namespace. Returns
/// only if that is not possible.
pub fn enter_namespace(arguments: impl Iterator<Item = OsString>) {
    if let Some(mut command) = in_namespace() {
        crate::system::replace_process(command.args(arguments));
    }
}

/// Brings up loopback, which is down in a new namespace, with the netlink message of
/// `ip link set lo up`.
#[cfg(target_os = "linux")]
pub fn raise_loopback() -> std::io::Result<()> {
    use rustix::net::{AddressFamily, SendFlags, SocketType, send, socket};
    const NEW_LINK: u16 = 16;
    const REQUEST: u16 = 1;
    const LOOPBACK: u32 = 1;
    const UP: u32 = 1;
    let header =
        [&32u32.to_ne_bytes()[..], &NEW_LINK.to_ne_bytes(), &REQUEST.to_ne_bytes(), &[0; 8]]
            .concat();
    let link = [0, LOOPBACK, UP, UP].map(u32::to_ne_bytes).concat();
    send(
        socket(AddressFamily::NETLINK, SocketType::RAW, None)?,
        &[header, link].concat(),
        SendFlags::empty(),
    )?;
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn raise_loopback() -> std::io::Result<()> {
    Ok(())
}
