## Getting in

sign-in = Sign in
field-name = Name
field-password = Password
field-new-password = Password, of 8 characters or more
setup-title = Create the admin
setup-about = This link works once. The admin can then add everyone else.
setup-submit = Create and sign in
demo-welcome = A small shop is taking orders, and some of them are going wrong. Choose who to be.
demo-support = Tell a customer where the order is, and whether the card was charged.
demo-operator = See what is stuck and why, then fix it or undo it.
demo-manager = See what is late and who has it.
role-support = Support
role-operator = Operator
role-manager = Manager
role-admin = Admin
role-service = Service
demo-admin = Manage users and tokens, and see whether the sources answer.
sign-in-with-provider = Sign in with your organisation's account
sign-in-or = Or with a sagadesk password:
sign-in-again = Try again
password-change = Change password
password-about = You stay signed in here, and are signed out everywhere else.
field-old-password = Current password
done-password = Your password was changed.
field-password-again = The same again
