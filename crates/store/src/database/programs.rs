//! Running the installed PostgreSQL programs.

use std::{
    env, fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use nix::unistd::User;

use crate::Result;

/// The programs of one PostgreSQL installation.
pub struct Programs {
    folder: PathBuf,
    /// PostgreSQL refuses to run as root, so root runs it as this user.
    pub run_as: Option<User>,
}

impl Programs {
    /// The programs of this major version, or else the first on `PATH` or the newest that a package put elsewhere.
    pub fn find(major: Option<u32>, run_as: Option<User>) -> Result<Self, String> {
        let packaged = ["/usr/lib/postgresql", "/usr", "/opt/homebrew/opt", "/usr/local/opt"];
        let entries = packaged.iter().filter_map(|parent| fs::read_dir(parent).ok()).flatten().flatten();
        let mut packaged: Vec<PathBuf> = entries.map(|entry| entry.path().join("bin")).collect();
        packaged.sort_by(|a, b| b.cmp(a));
        let on_path: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        let mut candidates = on_path.into_iter().chain(packaged).map(|folder| Self { folder, run_as: run_as.clone() });
        let fits = |found: u32| major.map_or(found >= 15, |wanted| found == wanted);
        candidates.find(|programs| programs.major().is_some_and(fits)).ok_or_else(|| {
            let wanted =
                major.map_or("15 or later".to_owned(), |major| format!("{major}, which made this data directory,"));
            format!(
                "PostgreSQL {wanted} was not found. Install it (apt install postgresql, brew install postgresql@17), \
                 put its bin folder on PATH, or pass --database-url."
            )
        })
    }

    fn major(&self) -> Option<u32> {
        let version = self.folder.join("initdb").is_file().then(|| self.run("postgres", &["--version"]))?.ok()?;
        version.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
    }

    /// Runs one of them, and gives what it printed.
    pub fn run(&self, program: &str, arguments: &[&str]) -> Result<String, String> {
        let mut command = Command::new(self.folder.join(program));
        // Its own process group keeps Ctrl-C from reaching it before we have finished with it.
        command.args(arguments).stdin(Stdio::null()).current_dir(Path::new("/")).process_group(0);
        command
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| name == "PATH" || name == "LD_LIBRARY_PATH"))
            .env("LC_ALL", "C");
        if let Some(user) = &self.run_as {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        let output = command.output().map_err(|error| format!("{program} cannot be run: {error}"))?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false => Err(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim())),
        }
    }
}
