//! TLS to a PostgreSQL server that takes nothing else.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt, chown},
    path::Path,
};

use config::DatabaseUrl;
use model::access::Caller;
use rcgen::{CertificateParams, KeyPair};
use store::{database, database::Embedded};

use super::authority;
use crate::harness::{CONFIG, Rig, eventually, flow};

/// Its certificate names 127.0.0.1, and is signed by `ca.pem` in the folder. `another.pem` is there too.
fn server(folder: &Path, port: u16) -> Embedded {
    drop(Embedded::open(folder, "").unwrap());
    let (ours, key, cluster) = (authority("ours"), KeyPair::generate().unwrap(), folder.join("postgres"));
    let certificate = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &ours).unwrap();
    let access = "hostssl all all 127.0.0.1/32 trust\n".to_owned();
    for (name, text) in
        [("server.crt", certificate.pem()), ("server.key", key.serialize_pem()), ("pg_hba.conf", access)]
    {
        fs::write(cluster.join(name), text).unwrap();
        fs::set_permissions(cluster.join(name), fs::Permissions::from_mode(0o600)).unwrap();
        chown(cluster.join(name), Some(fs::metadata(&cluster).unwrap().uid()), None).unwrap();
    }
    fs::write(folder.join("ca.pem"), ours.pem()).unwrap();
    fs::write(folder.join("another.pem"), authority("another").pem()).unwrap();
    Embedded::open(folder, &format!("-p {port} -c listen_addresses=127.0.0.1 -c ssl=on")).unwrap()
}

#[tokio::test]
async fn a_server_is_reached_only_as_its_address_allows() {
    let (folder, port) = (tempfile::tempdir().unwrap(), sink_rig::free_port());
    let _server = server(folder.path(), port);
    let url = |host: &str, query: &str| {
        format!("postgres://sagadesk@{host}:{port}/postgres?{query}")
            .replace("FOLDER", &folder.path().display().to_string())
    };

    for (host, query, refusal) in [
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=FOLDER/ca.pem", ""),
        ("127.0.0.1", "sslmode=require&channel_binding=prefer", ""),
        ("127.0.0.1", "sslmode=disable", "no encryption"),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=FOLDER/another.pem", "invalid peer certificate"),
        ("localhost", "sslmode=verify-full&sslrootcert=FOLDER/ca.pem", "not valid for name"),
        ("127.0.0.1", "sslrootcert=system", "invalid peer certificate"),
        ("127.0.0.1", "sslmode=require&sslrootcert=system", "Write sslmode=verify-full"),
        ("127.0.0.1", "sslmode=require&sslrootcert=FOLDER/another.pem", "Write sslmode=verify-full"),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=FOLDER/ca.pem", "Write sslmode=verify-full"),
        ("127.0.0.1", "sslmode=verify-ca", "Write sslmode=verify-full"),
        ("127.0.0.1", "sslmode=require&channel_binding=require", "the check that `channel_binding` asks for"),
    ] {
        let said = match DatabaseUrl::try_from(url(host, query)) {
            Ok(url) => database::connect(url.0).await.err().map(|error| error.to_string()).unwrap_or_default(),
            Err(refusal) => refusal,
        };
        assert!(said.contains(refusal) && said.is_empty() == refusal.is_empty(), "{query}: {said}");
    }

    let [right, wrong] =
        ["ca", "another"].map(|file| url("127.0.0.1", &format!("sslmode=verify-full&sslrootcert=FOLDER/{file}.pem")));
    participant::install(&database::connect(DatabaseUrl::parse(&right).unwrap().0).await.unwrap()).await.unwrap();
    let sources = format!(
        "sources: {{ right: {{ postgres: '{right}', outbox: {{}} }}, wrong: {{ postgres: '{wrong}', outbox: {{}} }} }}"
    );
    let rig = Rig::with_config(&format!("{CONFIG}{sources}"), &flow(&["pay"])).await;
    eventually(async || {
        let all = rig.engine.desk.messages.outboxes(&Caller::command_line()).await.unwrap();
        let is_refused = all[1].down.as_ref().is_some_and(|down| down.contains("invalid peer certificate"));
        (all[0].pending == Some(0) && is_refused).then_some(()).ok_or(format!("{all:?}"))
    })
    .await;
}
