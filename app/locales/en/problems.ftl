## Problems

problem-invalid-request = { $detail }
problem-invalid-flow = { $detail }
problem-invalid-name = A name is 1 to 64 letters, digits, spaces and - _ . @ +.
problem-invalid-value = The new value of { $subject } is not of its type. Write a number without commas, or true or false; to change the type, use raw JSON.
problem-weak-password = A password is 8 to 256 characters.
problem-reason-needed = Give a reason, for those who read this later.
problem-values-needed = The workflow cannot go on without { $subject }.
problem-unauthenticated = You are signed out. Sign in again.
problem-wrong-password = The name or the password is wrong.
problem-spent-link = This link is spent or has expired. Sign in, or start the server again for a new one.
problem-forbidden = Your role may not do this. Nothing was changed.
problem-cross-site = The form did not come from this console, so nothing was changed.
problem-not-found = There is nothing at this address.
problem-method-not-allowed = This address does not take that kind of request.
problem-name-taken = That name is taken.
problem-payload-differs = That key was already used with another payload.
problem-stale = Someone or something else moved this workflow first, so your action was not carried out. What you typed is kept; look again before you send it.
problem-not-applicable = That cannot be done now. { $subject }
problem-in-doubt = An earlier try may have been applied, so the data cannot change. Check with the service, and tick the box if it was not.
problem-too-large = That is over the limit of { $subject }.
problem-busy = A call is still in flight, and nothing was changed. Try again shortly.
problem-unavailable = sagadesk or its database cannot be reached. Try again shortly.
problem-internal = sagadesk met a fault of its own. Its log has the cause.
problem-past-keys = This message is older than the keys that consumers keep, so they may act on it a second time. Tick the box to replay it anyway.
problem-not-open = That cannot be done as things stand now. Look again.
problem-source-down = The source { $subject } is not answering. Try again shortly.
