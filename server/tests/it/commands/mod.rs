mod accounts;
mod check;
mod database;
mod demo;
mod init;
mod rehearse;
mod serve;
