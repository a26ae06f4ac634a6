//! A temporary folder, and the servers that run in it for the length of a test.

use std::{
    env, fs,
    path::Path,
    process::{Child, Command, Stdio},
};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

/// Holds `server.pem` and `server.key` for 127.0.0.1, their authority in `ca.pem`, and a stranger in `another.pem`.
pub struct Site(TempDir);

/// Killed when dropped, with no chance to tidy up.
pub struct Process(Child);

impl Site {
    pub fn create() -> Self {
        let (site, ours, key) = (Self(tempfile::tempdir().unwrap()), authority("ours"), KeyPair::generate().unwrap());
        let server = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &ours).unwrap();
        site.write("server.pem", &server.pem());
        site.write("server.key", &key.serialize_pem());
        site.write("ca.pem", &ours.pem());
        site.write("another.pem", &authority("another").pem());
        site
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.folder().join(name), text).unwrap();
    }

    /// Runs a program with this folder as its home, and no variables but those given.
    pub fn run(&self, program: &str, arguments: &[&str], variables: &[(&str, String)]) -> Process {
        let log = fs::File::options().create(true).append(true).open(self.folder().join("output")).unwrap();
        // Debian's rabbitmq-server on PATH is a wrapper that changes user, and its nats-server is off most users' PATH.
        let path = format!("/usr/lib/rabbitmq/bin:{}:/usr/sbin", env::var("PATH").unwrap());
        let child = Command::new(program)
            .args(arguments)
            .current_dir(self.folder())
            .env_clear()
            .envs([("PATH", path.as_str()), ("LANG", "C.UTF-8")])
            .env("HOME", self.folder())
            .envs(variables.iter().cloned())
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn();
        Process(child.unwrap_or_else(|error| panic!("{program}: {error}; `./run tools` installs it")))
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", fs::read_to_string(self.folder().join("output")).unwrap_or_default());
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}
