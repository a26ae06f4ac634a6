mod actions;
mod description;
mod errors;
mod flows;
mod workflows;
