title: Spring Modulith
outbox:
  named: event_publication
  has: [id, listener_id, event_type, serialized_event, publication_date, completion_date]
  settings:
    table: event_publication
    columns:
      id: id
      topic: event_type
      payload: serialized_event
      created_at: publication_date
      published_at: completion_date
      tries: completion_attempts
    # Its status PUBLISHED means that no listener has finished yet, so the time decides.
    statuses: {}
    failing: { status: FAILED }
others: [event_publication_archive]
