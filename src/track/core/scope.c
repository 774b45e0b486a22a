#include "track/core/scope.h"

_Thread_local struct scopes scopes;
