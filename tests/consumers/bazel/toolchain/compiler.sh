#!/bin/sh
exec gcc "$@"
