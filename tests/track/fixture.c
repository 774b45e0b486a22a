#include "fixture.h"

#include "config/options.h"
#include "track/checks/fill.h"
#include "track/checks/guard_pages.h"
#include "track/checks/quarantine.h"

const char sumac_default_options[] = "track=1,control=0";

static void fail(const char *message, void *context) {
    (void)context;
    cr_assert_fail("%s", message);
}

void start_tracking(const char *more_options) {
    cr_assert(sumac_is_tracking());
    options_parse(&options, more_options, fail, NULL);
    os_remember_stderr(); /* the test may have redirected it */
    fill_start();
    quarantine_enable(true);
    guard_pages_start();
}
