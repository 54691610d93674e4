"""Who spoke when, with no enrolment: a small speaker network, clustering and resegmentation."""
