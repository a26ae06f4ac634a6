use accounts::Accounts;
use sqlx::PgPool;

use crate::harness::{Outcome, Site};

async fn add_user(site: &Site, name: &str, role: &str, input: &str) -> Outcome {
    Outcome::of(site.command(&["user", "add", name, "--role", role]), input).await
}

#[tokio::test]
async fn password_is_the_first_line_of_standard_input() {
    let site = Site::with_database().await;
    let accounts = Accounts::new(PgPool::connect(site.database_url()).await.unwrap());
    for (name, input) in
        [("bare", " 비밀 번호 1234 "), ("unix", " 비밀 번호 1234 \n"), ("windows", "\u{feff} 비밀 번호 1234 \r\nmore")]
    {
        assert_eq!(add_user(&site, name, "operator", input).await.succeeded(), format!("Added {name} as operator.\n"));
        accounts.sign_in(name, " 비밀 번호 1234 ").await.unwrap();
    }
}

#[tokio::test]
async fn refused_user_is_not_added() {
    let site = Site::with_database().await;
    add_user(&site, "mina", "support", "").await.failed_saying(&["Standard input is empty"]);
    add_user(&site, "mina", "support", "short\n").await.failed_saying(&["8 to 256"]);
    add_user(&site, "mina", "support", "first password\n").await.succeeded();
    add_user(&site, "mina", "admin", "second password\n").await.failed_saying(&["already"]);
    let service = add_user(&site, "shop", "service", "").await;
    assert!(service.code == Some(2) && service.stderr.contains("support, operator, manager, admin]"), "{service:?}");
}

#[tokio::test]
async fn setup_link_is_printed_only_while_there_is_no_admin() {
    let site = Site::with_database().await;
    add_user(&site, "mina", "manager", "a long password").await.succeeded();
    let first = site.serve().await;
    let stdout = first.stdout();
    let (_, secret) = stdout.split_once(&format!(" {}/setup?secret=", first.url)).unwrap();

    let accounts = Accounts::new(PgPool::connect(site.database_url()).await.unwrap());
    accounts.set_up(secret.trim(), "root", "a long password").await.unwrap();
    let second = site.serve().await;
    assert_eq!(second.stdout(), format!("sagadesk is listening on {}\n", second.url));
}
