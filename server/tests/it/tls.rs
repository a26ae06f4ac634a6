//! TLS to PostgreSQL in a process that trusts one authority alone, which takes a process of its own.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt, chown},
};

use store::database::Embedded;

use crate::harness::{Outcome, Site};

/// Its certificate names 127.0.0.1, and not `localhost`.
fn server(site: &Site, certificates: &sink_rig::Site, port: u16) -> Embedded {
    let (folder, cluster) = (site.path(""), site.path("postgres"));
    drop(Embedded::open(&folder, "").unwrap());
    for (from, to) in [("server.pem", "server.crt"), ("server.key", "server.key")] {
        fs::copy(certificates.folder().join(from), cluster.join(to)).unwrap();
        fs::set_permissions(cluster.join(to), fs::Permissions::from_mode(0o600)).unwrap();
        chown(cluster.join(to), Some(fs::metadata(&cluster).unwrap().uid()), None).unwrap();
    }
    site.write("postgres/pg_hba.conf", "hostssl all all 127.0.0.1/32 trust\n");
    Embedded::open(&folder, &format!("-p {port} -c listen_addresses=127.0.0.1 -c ssl=on")).unwrap()
}

#[tokio::test]
async fn a_certificate_that_does_not_name_its_host_is_taken_only_from_the_one_authority() {
    let (site, certificates, port) = (Site::new(), sink_rig::Site::create(), sink_rig::free_port());
    let _server = server(&site, &certificates, port);
    let migrate = async |mode: &str, authority: &str| {
        let file = certificates.folder().join(authority);
        let url =
            format!("postgres://sagadesk@localhost:{port}/postgres?sslmode={mode}&sslrootcert={}", file.display());
        let mut command = site.command(&["migrate", "--database-url", &url]);
        command.env("SSL_CERT_FILE", file).env_remove("SSL_CERT_DIR");
        Outcome::of(command, "").await
    };

    for mode in ["verify-ca", "require"] {
        migrate(mode, "ca.pem").await.succeeded();
        migrate(mode, "another.pem").await.failed_saying(&["invalid peer certificate"]);
    }
    migrate("verify-full", "ca.pem").await.failed_saying(&["not valid for name"]);
}
