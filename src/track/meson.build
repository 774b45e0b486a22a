track_sources = files(
  'alloc.c', 'free.c', 'lifecycle.c', 'process.c', 'resize.c',
  'blocks/crash_notes.c', 'blocks/live.c', 'blocks/mappings.c', 'blocks/print.c',
  'blocks/registry.c', 'blocks/visit.c',
  'checks/check.c', 'checks/damage.c', 'checks/fill.c', 'checks/free_request.c',
  'checks/guard_pages.c', 'checks/quarantine.c',
  'core/block.c', 'core/counts.c', 'core/flag.c', 'core/header.c', 'core/intern.c',
  'core/level.c', 'core/numbers.c', 'core/sample.c', 'core/site.c', 'core/tag.c',
  'errors/break.c', 'errors/free_site.c', 'errors/message.c', 'errors/notes.c', 'errors/report.c',
  'hooks/event_log.c', 'hooks/hooks.c', 'hooks/probes.c',
  'profile/accounts.c', 'profile/ledger.c', 'profile/log.c', 'profile/profile.c',
  'profile/timeline.c',
  'threads/backlog.c', 'threads/safepoint.c', 'threads/scope.c', 'threads/thread.c',
)
