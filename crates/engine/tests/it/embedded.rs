//! The private cluster in the data directory.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt},
};

use store::{database, database::Embedded};

async fn ask(embedded: &Embedded, query: &'static str) -> String {
    let pool = database::connect(embedded.options()).await.unwrap();
    database::migrate(&pool).await.unwrap();
    let answer = sqlx::query_scalar(query).fetch_one(&pool).await.unwrap();
    pool.close().await;
    answer
}

/// One test, since making a cluster takes seconds. Run as root, it also shows that the cluster's unprivileged user
/// need not enter the folders above.
#[tokio::test]
async fn a_cluster_deep_in_a_private_folder_is_shared_stopped_by_its_last_user_and_keeps_its_data() {
    let home = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o700)).tempdir().unwrap();
    let directory = home.path().join("long ".repeat(30)).join("it's 데이터");
    let is_running = || directory.join("postgres/postmaster.pid").exists();

    let server = Embedded::open(&directory, "").unwrap();
    let settings = "select current_setting('fsync') || ',' || current_setting('listen_addresses')";
    assert_eq!(ask(&server, settings).await, "on,");
    ask(&server, "insert into users (name, role) values ('kim', 'admin') returning name").await;
    let folder = fs::metadata(directory.join("postgres")).unwrap();
    assert_eq!(folder.mode() & 0o777, 0o700);
    assert_ne!(folder.uid(), 0);

    let command = Embedded::open(&directory, "").unwrap();
    drop(server);
    assert_eq!(ask(&command, "select name from users").await, "kim");
    assert!(is_running());
    drop(command);
    assert!(!is_running());

    let again = Embedded::open(&directory, "").unwrap();
    assert_eq!(ask(&again, "select name from users").await, "kim");
}
