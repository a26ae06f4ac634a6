//! Getting in.

mod password;
mod setup;
mod sign_in;

pub use password::{NewPassword, PasswordPage};
pub use setup::Setup;
pub use sign_in::{ProviderRefusal, SignIn};
