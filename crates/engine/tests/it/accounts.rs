//! The first admin, users, sessions and tokens.

use accounts::Accounts;
use model::{
    access::{Caller, Role},
    problem::ProblemKind,
    view::{UserAction, UserRequest},
};

use crate::harness::{Database, problem};

const PASSWORD: &str = "correct horse";

async fn accounts() -> (Accounts, Database) {
    let database = Database::create().await;
    (Accounts::new(database.pool.clone()), database)
}

#[tokio::test]
async fn setup_links_make_one_admin_between_them_and_are_then_spent() {
    let (accounts, _database) = accounts().await;
    let link = async || accounts.setup_secret().await.unwrap();
    let (link_1, link_2) = (link().await.unwrap(), link().await.unwrap());

    let (kim, lee) = tokio::join!(accounts.set_up(&link_1, "kim", PASSWORD), accounts.set_up(&link_2, "lee", PASSWORD));

    let (session, lost) = if kim.is_ok() { (kim, lee) } else { (lee, kim) };
    assert_eq!(accounts.user_of(&session.unwrap()).await.unwrap().unwrap().role, Role::Admin);
    assert_eq!(problem(lost).kind, ProblemKind::SpentLink);
    assert_eq!(problem(accounts.set_up(&link_1, "park", PASSWORD).await).kind, ProblemKind::SpentLink);
    assert_eq!(link().await, None);
}

#[tokio::test]
async fn a_mistake_in_the_setup_form_does_not_spend_the_link_and_time_does() {
    let (accounts, database) = accounts().await;
    let expired = accounts.setup_secret().await.unwrap().unwrap();
    database.execute("update setup_links set expires_at = now()").await;
    let link = accounts.setup_secret().await.unwrap().unwrap();

    assert_eq!(problem(accounts.set_up(&expired, "kim", PASSWORD).await).kind, ProblemKind::SpentLink);
    assert_eq!(problem(accounts.set_up(&link, "kim", "short").await).kind, ProblemKind::WeakPassword);
    assert_eq!(problem(accounts.set_up(&link, "<kim>", PASSWORD).await).kind, ProblemKind::InvalidName);

    accounts.set_up(&link, "김민지", PASSWORD).await.unwrap();
}

#[tokio::test]
async fn a_session_needs_the_password_and_ends_by_signing_out_or_by_time() {
    let (accounts, database) = accounts().await;
    let admin = Caller::command_line();
    accounts.add_user(&admin, "Kim", Role::Operator, PASSWORD).await.unwrap();
    assert_eq!(problem(accounts.add_user(&admin, "kim", Role::Admin, PASSWORD).await).kind, ProblemKind::NameTaken);
    accounts.sign_in_to_demo(Role::Support).await.unwrap();

    for (name, password) in [("Kim", "wrong horse"), ("nobody\0", PASSWORD), ("support-1", "")] {
        assert_eq!(problem(accounts.sign_in(name, password).await).kind, ProblemKind::WrongPassword);
    }
    let sign_in = async || accounts.sign_in(" KIM ", PASSWORD).await.unwrap();
    let (desk, phone) = (sign_in().await, sign_in().await);
    accounts.sign_out(&desk).await.unwrap();

    assert_eq!(accounts.user_of(&desk).await.unwrap(), None);
    assert_eq!(accounts.user_of(&phone).await.unwrap(), Some(Caller::new("Kim", Role::Operator)));
    database.execute("update sessions set expires_at = now()").await;
    assert_eq!(accounts.user_of(&phone).await.unwrap(), None);
}

#[tokio::test]
async fn a_token_names_its_bearer_is_audited_and_is_not_stored() {
    let (accounts, database) = accounts().await;

    let token = accounts
        .create_token(&Caller::command_line(), &model::view::NewToken::new("checkout", Role::Service))
        .await
        .unwrap();

    let bearer = Caller { made_by: Some("(command line)".into()), ..Caller::new("checkout", Role::Service) };
    assert_eq!(accounts.bearer_of(&token).await.unwrap(), Some(bearer));
    assert_eq!(accounts.bearer_of(&format!("{token}x")).await.unwrap(), None);
    assert_eq!(accounts.user_of(&token).await.unwrap(), None);
    let rows = "select count(*) from tokens, audit where audit.subject = 'token checkout'";
    let in_clear = format!("strpos(encode(hash, 'escape') || tokens::text || audit::text, '{token}')");
    assert_eq!(database.count(&format!("{rows} and {in_clear} = 0")).await, 1);
}

fn change(action: UserAction, role: Option<Role>) -> UserRequest {
    UserRequest { action, reason: "ticket 7".into(), role, password: None }
}

#[tokio::test]
async fn a_new_role_and_a_disabling_count_for_sessions_that_are_open() {
    let ((accounts, _database), admin) = (accounts().await, Caller::command_line());
    accounts.add_user(&admin, "kim", Role::Manager, PASSWORD).await.unwrap();
    let session = accounts.sign_in("kim", PASSWORD).await.unwrap();

    accounts.act_on_user(&admin, "Kim", change(UserAction::SetRole, Some(Role::Support))).await.unwrap();
    assert_eq!(accounts.user_of(&session).await.unwrap().unwrap().role, Role::Support);

    accounts.act_on_user(&admin, "kim", change(UserAction::Disable, None)).await.unwrap();
    assert_eq!(problem(accounts.sign_in("kim", PASSWORD).await).kind, ProblemKind::WrongPassword);
    accounts.act_on_user(&admin, "kim", change(UserAction::Enable, None)).await.unwrap();
    assert_eq!(accounts.user_of(&session).await.unwrap(), None);
    accounts.sign_in("kim", PASSWORD).await.unwrap();
}

#[tokio::test]
async fn the_last_admin_stays() {
    let ((accounts, _database), admin) = (accounts().await, Caller::command_line());
    accounts.add_user(&admin, "kim", Role::Admin, PASSWORD).await.unwrap();

    for request in [change(UserAction::Disable, None), change(UserAction::SetRole, Some(Role::Manager))] {
        assert_eq!(problem(accounts.act_on_user(&admin, "kim", request).await).kind, ProblemKind::LastAdmin);
    }
}
