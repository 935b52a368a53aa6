//! Removes a tree in which a killed process may not yet have stopped writing.

use std::{io, path::Path, thread, time::Duration};

use coilpen_sandbox::remove_tree;

const ATTEMPTS: u32 = 20;
const PAUSE: Duration = Duration::from_millis(50);

/// `root` itself must be out of every task's reach. No link is followed.
pub fn remove(root: &Path) -> io::Result<()> {
    for _ in 1..ATTEMPTS {
        if remove_tree(root).is_ok() || !root.exists() {
            return Ok(());
        }
        thread::sleep(PAUSE);
    }
    Ok(remove_tree(root)?)
}
