#include "common/common.h"
#include "report/report.h"

int report_command(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    struct dump_options options = {0};
    parse_arguments(&argc, &argv, "SNAPSHOT", "Writes the dump of a snapshot.", NULL);
    if (argc != 2) return complain_of_usage("name one snapshot");
    return report_write_dump(argv[1], &options, stdout, NULL, &error) ? 0 : complain_of(error);
}
